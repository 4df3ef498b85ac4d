"""`prompt`: requests to fix code, guidelines, and requests for new code."""

import json
import re
import shlex
import sys

import nbformat
import pytest
from slow_code import CALLER, CLEAN, HELPER, SLOW, regrown


@pytest.fixture
def prompt(run):
    def call(*arguments):
        done = run("prompt", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return call


def test_a_request_holds_the_finding_the_code_and_the_remedy(prompt, write, findings):
    write("train.py", SLOW)
    (finding,) = findings("train.py")
    text = prompt("train.py")
    assert "train.py:7:" in text
    assert finding["message"] in text
    assert SLOW.rstrip() in text
    assert "Use instead:" in text
    assert "When the remedy may not apply" in text


@pytest.mark.parametrize("name", ["train.py", "my train's.py", "-train.py"])
def test_its_commands_accept_a_good_answer(prompt, write, run, name):
    ending = "print(gather([torch.ones(2, 3)] * 4).tolist())\n"
    slow = SLOW.replace('"cuda"', '"cuda" if torch.cuda.is_available() else "cpu"')
    write(name, slow + ending)
    answer = "import torch\n\n\ndef gather(batches):\n    return torch.cat([batch.sum(1) for batch in batches])\n"
    write(name.replace(".py", "_new.py"), answer + ending)
    analyze, verify = (shlex.split(line) for line in re.findall(r"^gpu-code-checker (.*)", prompt(f"./{name}"), re.M))
    assert run(*analyze).returncode == 0
    done = run(*verify, "--python", sys.executable)
    assert done.returncode == 0, done.stderr


def test_a_long_file_is_cut_down_to_imports_and_the_function(prompt, write):
    filler = "".join(f"def filler_{n}():\n    return {n}\n\n\n" for n in range(200))
    write("big.py", "import torch\nfrom os import (\n    path,\n)\n\n" + filler + regrown() + filler)
    text = prompt("big.py")
    assert "import torch\nfrom os import (\n    path,\n)" in text
    assert regrown().rstrip() in text
    assert text.count("def filler_") <= 2
    assert "each function or cell that you change" in text


def test_the_loop_in_another_file_is_shown(prompt, write, git):
    write("helper.py", HELPER)
    write("train.py", CALLER)
    text = prompt("helper.py")
    assert re.search(r"Because: .*train\.py:7:", text)
    assert "model(batch.cuda(non_blocking=True))\n        tidy()" in text


def test_a_notebook_is_shown_by_its_cells(prompt, write):
    cells = [nbformat.v4.new_code_cell(code) for code in ("import torch", "unrelated = 1", regrown())]
    write("work.ipynb", nbformat.writes(nbformat.v4.new_notebook(cells=cells)))
    text = prompt("work.ipynb")
    assert "### work.ipynb, cell 1" in text
    assert "### work.ipynb, cell 3" in text
    assert "unrelated" not in text


def test_code_cannot_leave_its_fence_or_act_on_a_terminal(prompt, write):
    write("train.py", SLOW + 'NOTE = """\n````\n\x1b[2J\n"""\n')
    text = prompt("train.py")
    assert "`````python\nimport torch" in text
    assert "\x1b" not in text


def test_a_request_is_limited_and_says_so(run, write):
    write("many.py", "import torch\n" + "".join(regrown(f"gather_{n}") for n in range(50)))
    done = run("prompt", "many.py")
    assert done.stdout.count("warning GPU104") == 40
    assert "40 of 50" in done.stderr


def test_clean_code_needs_no_request(prompt, write):
    write("fine.py", CLEAN)
    assert prompt("fine.py") == ""


def test_a_missing_file_is_named_and_the_others_are_served(run, write):
    write("train.py", SLOW)
    done = run("prompt", "absent.py", "train.py")
    assert done.returncode == 2
    assert "absent.py" in done.stderr
    assert "GPU104" in done.stdout


@pytest.mark.parametrize("form", [["--guidelines"], ["--task", "answer questions"]])
def test_techniques_follow_the_enabled_rules(prompt, form):
    assert "Pad on the left" in prompt(*form)
    without = prompt(*form, "--ignore", "GPU103")
    assert "Pad on the left" not in without and "key-value cache and" in without


def test_guidelines_follow_the_enabled_rules(prompt, run, write):
    rules = json.loads(run("rules", "--format", "json").stdout)
    assert set(re.findall(r"GPU\d+", prompt("--guidelines"))) == {r["code"] for r in rules if r["on_by_default"]}
    write("gpu-code-checker.toml", 'select = ["GPU101", "GPU104", "GPU301"]')
    assert re.findall(r"GPU\d+", prompt("--guidelines", "--ignore", "GPU104")) == ["GPU101", "GPU301"]


@pytest.mark.parametrize(
    ("flags", "wanted", "unwanted"),
    [
        (["--gpu", "rtx-5090"], ["12.0", "PyTorch 2.7", "CUDA 12.8", "torch.bfloat16"], ["GradScaler"]),
        (["--gpu", "H100"], ["9.0", "torch.bfloat16", "torch.cuda.synchronize()"], ["12.8"]),
        (["--gpu", "T4"], ["torch.float16", "GradScaler"], ["torch.bfloat16", "CUDA 13"]),
        (["--gpu", "V100"], ["torch.float16", "CUDA 13 has dropped"], ["torch.bfloat16"]),
        (["--gpu", "GTX 1080"], ["no tensor cores"], ["autocast", "GPU501"]),
        (["--gpu", "rtx-4090", "--framework", "cuda"], ["sm_89", "cudaEventRecord"], ["torch"]),
        (["--gpu", "A100", "--framework", "libtorch"], ["kBFloat16", "torch::cuda::synchronize"], ["torch.cuda"]),
        (["--target-gpu", "T4"], ["7.5"], ["unknown model"]),
        ([], ["get_device_capability"], ["compute capability"]),
    ],
)
def test_a_task_is_true_to_its_gpu_and_framework(prompt, flags, wanted, unwanted):
    text = prompt("--task", "train a {small} network", *flags)
    assert [word for word in ["train a {small} network", "Warm up", *wanted] if word not in text] == []
    assert [word for word in unwanted if word in text] == []


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ([], "give one of"),
        (["--task", " "], "give one of"),
        (["--guidelines", "a.py"], "give one of"),
        (["--guidelines", "--gpu", "T4"], "go with --task"),
        (["--task", "x", "--gpu", "toaster"], "`toaster` is not known"),
    ],
)
def test_bad_arguments(run, flags, complaint):
    done = run("prompt", *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr
