"""C++ and CUDA from the command line: projects, builds, CUDA in Python strings, and a worker that fails."""

import json
import shutil

import pytest

pytestmark = pytest.mark.usefixtures("worker")

STEP = """
    __global__ void advance(float* x) { x[threadIdx.x] += 1; }
    inline void step(float* x) {
        float* scratch;
        cudaMalloc(&scratch, 1024);
        advance<<<1, 256>>>(x);
        cudaFree(scratch);
    }
"""
LOOP = "void run(float* x, int steps) { for (int i = 0; i < steps; ++i) step(x); }\n"


def places(found):
    return [(one["path"], one["start"]["line"], one["code"]) for one in found]


@pytest.mark.usefixtures("git")
def test_a_finding_in_a_header_appears_once(write, findings):
    write("include/step.cuh", STEP)
    write("src/a.cu", '#include "step.cuh"\n' + LOOP)
    write("src/b.cu", "#include <step.cuh>\n" + LOOP.replace("run", "again"))
    assert places(findings()) == [("include/step.cuh", 4, "GPU402")]


@pytest.mark.usefixtures("git")
def test_heat_crosses_translation_units(write, findings):
    write("step.cu", STEP)
    assert findings("step.cu") == []
    write("main.c", "void step(float* x);\n" + LOOP)
    assert places(findings("step.cu")) == [("step.cu", 4, "GPU402")]


@pytest.mark.parametrize("compiler", ["nvcc --options-file flags.rsp", "g++ -I../far/away -DSLOW"])
def test_a_build_gives_macros_and_headers(write, findings, tmp_path, compiler):
    write("far/away/wrap.h", "#define TAKE(p) cudaMalloc(p, 1024)\n")
    write("build/flags.rsp", '-I"../far/away" -DFAST=0,SLOW')
    guarded = STEP.replace("cudaMalloc(&scratch, 1024);", "\n#ifdef SLOW\nTAKE(&scratch);\n#endif")
    write("src/a.cu", '#include "wrap.h"' + guarded + LOOP)
    entry = {"directory": str(tmp_path / "build"), "file": "../src/a.cu", "command": f"{compiler} -c ../src/a.cu"}
    write("build/compile_commands.json", json.dumps([entry]))
    assert findings("src") == []
    assert places(findings("src", "-p", "build")) == [("src/a.cu", 7, "GPU402")]
    assert findings("src") == []


@pytest.mark.parametrize(
    ("command", "header", "definitions", "condition"),
    [
        ("../kit/bin/nvcc", "cuda_runtime_api.h", "#define CUDART_VERSION  11080", "__CUDACC_VER_MAJOR__ == 11"),
        (
            "g++ -isystem ../kit/include",
            "NvInferVersion.h",
            "#define TRT_MAJOR_ENTERPRISE 8\n#define NV_TENSORRT_MAJOR TRT_MAJOR_ENTERPRISE //!< Major",
            "NV_TENSORRT_MAJOR == 8",
        ),
        ("g++ -I../kit/include", "torch/version.h", "#define TORCH_VERSION_MINOR 8", "TORCH_VERSION_MINOR == 8"),
    ],
)
def test_the_real_headers_of_a_build_choose_the_branch(write, findings, git, command, header, definitions, condition):
    write(f"kit/include/{header}", definitions + "\n")
    write(".gitignore", "kit\n")
    guarded = STEP.replace("cudaMalloc(&scratch, 1024);", f"\n#if {condition}\ncudaMalloc(&scratch, 1024);\n#endif")
    write("src/a.cu", guarded + LOOP)
    write("build/compile_commands.json", json.dumps([{"directory": ".", "file": "../src/a.cu", "command": command}]))
    assert findings("src") == []
    assert [found["code"] for found in findings("src", "-p", "build")] == ["GPU402"]
    write(f"kit/include/{header}", definitions.replace("11080", "12040").replace("8", "10") + "\n")
    assert findings("src", "-p", "build") == []


@pytest.mark.parametrize(
    "flags", ["-arch=sm_75", "--generate-code=arch=compute_75,code=[compute_75,sm_75] -arch sm_60"]
)
def test_a_build_gives_its_highest_architecture(write, findings, flags):
    write("a.cu", "__global__ void k(float* x) {\n#if __CUDA_ARCH__ == 750\nx[threadIdx.x * 64] = 1;\n#endif\n}\n")
    write("compile_commands.json", json.dumps([{"directory": ".", "file": "a.cu", "command": f"nvcc {flags}"}]))
    assert findings("a.cu") == []
    assert places(findings("a.cu", "-p", ".")) == [("a.cu", 3, "GPU602")]


@pytest.mark.parametrize("content", [None, "{}", "[{]", '[{"file": "a.cu"}]'])
def test_a_bad_build_is_named(write, run, content):
    write("a.cu", STEP)
    write("build/" + ("other" if content is None else "compile_commands.json"), content or "")
    done = run("analyze", "-p", "build")
    assert done.returncode == 2
    assert "build/compile_commands.json: " in done.stderr


def test_a_header_that_changes_is_read_again(write, findings):
    write("a.cu", '#include "count.h"' + STEP + LOOP.replace("i < steps", "i < COUNT"))
    write("count.h", "#define COUNT 2\n")
    assert findings("a.cu") == []
    write("count.h", "#define COUNT 2000\n")
    assert places(findings("a.cu")) == [("a.cu", 5, "GPU402")]


EMBEDDED = '''
    from torch.utils.cpp_extension import load_inline

    kernel = """__global__ void advance(float* x) { x[threadIdx.x] += 1; }"""
    launcher = r"""
    void run(float* x, int steps) {
        for (int i = 0; i < steps; ++i) {
            advance<<<1, 256>>>(x);
            cudaDeviceSynchronize();
        }
    }
    """
    extension = load_inline("steps", "", cuda_sources=kernel + launcher)
'''


def test_cuda_in_a_string_is_reported_and_fixed_at_its_own_lines(write, findings, run):
    path = write("a.py", EMBEDDED)
    assert places(findings()) == [("a.py", 8, "GPU302")]
    run("analyze", "--fix")
    assert "(x);\n    }\n    cudaDeviceSynchronize();\n}" in path.read_text()


def test_cuda_in_an_f_string_is_reported_and_left_alone(write, findings):
    launcher = EMBEDDED[EMBEDDED.index('r"""') : EMBEDDED.index("extension =")]
    write("a.py", EMBEDDED.replace(launcher, "f" + launcher[1:].replace("{", "{{").replace("}", "}}")))
    (found,) = findings()
    assert (found["start"]["line"], found["fix"]) == (8, None)


@pytest.fixture
def with_worker(program, execute, tmp_path_factory):
    """Runs a copy of the program that has a shell script as its worker, or none."""

    def run(script, *arguments):
        folder = tmp_path_factory.mktemp("bin")
        if script is not None:
            (folder / "gpu-code-checker-clang").write_text(f"#!/bin/sh\n{script}\n")
            (folder / "gpu-code-checker-clang").chmod(0o755)
        return execute(shutil.copy(program, folder), "analyze", *arguments)

    return run


SLOW_PYTHON = "import torch\nnet = torch.nn.DataParallel(torch.nn.Linear(2, 2))\n"


def test_a_crash_costs_one_file(write, with_worker):
    write("a.cu", STEP)
    write("b.py", SLOW_PYTHON)
    done = with_worker("kill -SEGV $$")
    assert "a.cu: not checked: the C++ parser was killed by signal" in done.stderr
    assert "GPU509" in done.stdout


def test_without_clang_the_skipped_files_are_named(write, with_worker):
    write("a.cu", STEP)
    write("b.py", SLOW_PYTHON)
    write("c.py", EMBEDDED)
    done = with_worker(None)
    assert "a.cu: not checked" in done.stderr
    assert "CUDA source not checked" in done.stderr
    assert "GPU509" in done.stdout


@pytest.mark.usefixtures("git")
def test_python_alone_starts_no_worker(write, with_worker, tmp_path):
    write("a.cu", STEP)
    write("b.py", SLOW_PYTHON)
    assert "GPU509" in with_worker(f"touch '{tmp_path}/started'", "b.py").stdout
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("heat_plate.cu", {"GPU204", "GPU302", "GPU402", "GPU602", "GPU605"}),
        ("heat_plate_fast.cu", set()),
        ("regression.cpp", {"GPU103", "GPU104", "GPU202", "GPU301", "GPU405"}),
        ("regression_fast.cpp", set()),
    ],
)
def test_samples(root, write, findings, name, codes):
    write(name, (root / "samples/cuda" / name).read_bytes())
    assert {one["code"] for one in findings()} == codes


STRIDED = "__global__ void {}(float* x, int n) {{ x[threadIdx.x * 512] = 1; }}\n"
UNIT = STRIDED.replace(" * 512", "")
LAUNCH = "{}<<<64, 256>>>(x, n);"


@pytest.mark.parametrize(("name", "level"), [("fill_naive", "note"), ("naiveFill", "note"), ("fill_v1", "warning")])
def test_a_kernel_named_as_a_reference_gets_a_note(write, findings, name, level):
    write("a.cu", STRIDED.format(name) + f"void run(float* x, int n) {{ {LAUNCH.format(name)} }}\n")
    assert [(found["code"], found["level"]) for found in findings()] == [("GPU602", level)]


@pytest.mark.parametrize(("use", "level"), [("", "note"), ("void* handle = (void*)rows;", "warning")])
def test_so_does_one_that_is_left_over(write, findings, use, level):
    kernels = STRIDED.format("rows") + UNIT.format("flat")
    write("a.cu", kernels + f"void run(float* x, int n) {{ {use} {LAUNCH.format('flat')} }}\n")
    assert [found["level"] for found in findings()] == [level]


@pytest.mark.parametrize(
    ("caller", "level"),
    [
        ("int main() { send(0, 0); }", "note"),
        ("int main() { for (int i = 0; i < 100000; ++i) send(0, 0); }", "warning"),
        ("int main() { for (int i = 0; i < 4; ++i) send(0, 0); }", "note"),
        ("", "warning"),
    ],
)
def test_a_pageable_copy_that_is_made_once_gets_a_note(write, findings, caller, level):
    copy = "std::vector<float> h(n); cudaMemcpyAsync(x, h.data(), n * 4, cudaMemcpyHostToDevice);"
    write("a.cu", UNIT.format("fill") + f"void send(float* x, int n) {{ {copy} {LAUNCH.format('fill')} }}\n{caller}\n")
    assert [found["level"] for found in findings("--select", "GPU206")] == [level]


def test_a_loop_that_only_copies_is_one_transfer(write, findings):
    copy = "cudaMemcpyAsync(h[i].data(), x[i], n * 4, cudaMemcpyDeviceToHost);"
    body = f"std::vector<std::vector<float>> h(n); for (int i = 0; i < n; ++i) {copy} cudaDeviceSynchronize();"
    write("a.cu", f"void fetch(float** x, int n) {{ {body} }}\nint main(int n, char**) {{ fetch(0, n); }}\n")
    assert [found["level"] for found in findings("--select", "GPU206")] == ["note"]


def test_a_structure_is_as_large_as_its_padding_makes_it(write, findings):
    structure = "struct Line { float2 points[3]; float* next; int count; };\n"
    write("a.cu", structure + "__global__ void reset(Line* lines) { lines[threadIdx.x].count = 0; }\n")
    assert "moves by 40 bytes" in findings()[0]["message"]
