"""Slow CUDA for each safe fix, and its surroundings. A line that starts with `?` is a wait that the program lacks."""

import re
from dataclasses import dataclass

from .case import Case, Shape, expand, indent, lines, names_in

EACH = "int t = blockIdx.x * blockDim.x + threadIdx.x;"
DEFINITIONS = {
    "CHECK": "#define CHECK(call) do { if ((call) != cudaSuccess) abort(); } while (0)",
    "add": f"__global__ void add(float* to, const float* from, int n) {{ {EACH} if (t < n) to[t] += from[t]; }}",
    "twice": f"__global__ void twice(float* to, int n) {{ {EACH} if (t < n) to[t] = to[t] * 2 + 1; }}",
    "report": '__global__ void report(const float* from) { printf("device %f\\n", from[0]); }',
    "limit": "__global__ void limit(const float* from) { if (from[1] > 5) __trap(); }",
    "grow": "void grow(int& n) { n += 4; }",
    "show": 'void show(const float* v, int n) { for (int k = 0; k < n; ++k) printf("%f ", v[k]); puts(""); }',
}
INCLUDES = {
    "chrono": "#include <chrono>",
    "cublas": "#include <cublas_v2.h>",
    "thrust": "#include <thrust/device_vector.h>\n#include <thrust/reduce.h>\n#include <thrust/sequence.h>",
}
STEPS = "for (int i = 0; i < «steps|steps|20»; ++i)"
ELEMENTS = "for (int i = «0|0|1»; i < n; ++i)"
GRID = "<<<(n + 31) / 32, 32>>>"
BYTES = "n * sizeof(float)"
WAIT = "«cudaDeviceSynchronize();|cudaDeviceSynchronize();|CHECK(cudaDeviceSynchronize());|cudaStreamSynchronize(0);»"
ALLOCATE = (
    f"float* scratch«| = nullptr»;\n«cudaMalloc(&scratch, {BYTES});|CHECK(cudaMalloc((void**)&scratch, {BYTES}));»"
)
UPLOAD = f"cudaMemcpy(scratch, host, {BYTES}, cudaMemcpyHostToDevice);"
PINNED = f"float* staging;\ncudaMallocHost(&staging, {BYTES});"
STREAM = "cudaStream_t stream;\ncudaStreamCreate(&stream);"
VECTOR = "thrust::device_vector<float> values(n);\nthrust::sequence(values.begin(), values.end());\nfloat total = 0;"


@dataclass
class Core(Shape):
    """Part of a function that has `host`, `input` and `output`, each with room for 256 numbers, `n` and `steps`."""

    kernel: str = ""


CORES = [
    Core(
        "GPU102",
        VECTOR,
        ELEMENTS,
        "«total += values[i];|values[i] = values[i] * 0.5f + i;|if (i > 0) values[i] += values[i - 1];"
        "|values[i] = host[i];|values[i] = 1;\ntotal += thrust::reduce(values.begin(), values.end());»",
        'printf("%f %f\\n", total, thrust::reduce(values.begin(), values.end()));',
    ),
    Core(
        "GPU204",
        "",
        ELEMENTS,
        "cudaMemcpy(«output + i, host + i|&output[i], &host[i]|output + i, host + 2 * i|output + i, host», "
        "sizeof(float), cudaMemcpyHostToDevice);",
    ),
    Core("GPU204", "", ELEMENTS, "cudaMemcpy(&host[i], &input[i], sizeof(float), cudaMemcpyDeviceToHost);"),
    Core("GPU204", "", ELEMENTS, "cudaMemcpy(output + i + 1, «input|output» + i, 4, cudaMemcpyDeviceToDevice);"),
    Core(
        "GPU208",
        lines(PINNED, STREAM),
        STEPS,
        f"twice<<<2, 32, 0, stream>>>(output, n);\n"
        f"cudaMemcpyAsync(staging, output, {BYTES}, cudaMemcpyDeviceToHost, stream);\n"
        "?cudaStreamSynchronize(stream);\nhost[i] = staging[0];",
        "cudaFreeHost(staging);\ncudaStreamDestroy(stream);",
    ),
    Core("GPU302", "", STEPS, f"add{GRID}(output, input, n);\n{WAIT}"),
    Core(
        "GPU302",
        "",
        STEPS,
        f'twice{GRID}(output, n);\n«printf("step %d\\n", i);\nreport<<<1, 1>>>(output);\n{WAIT}'
        "|limit<<<1, 1>>>(output);\ncudaDeviceSynchronize();\nif (cudaGetLastError() != cudaSuccess) break;"
        "|limit<<<1, 1>>>(output);\nif (cudaDeviceSynchronize() != cudaSuccess) break;"
        f"|{WAIT}\ncudaSetDevice(1);\nadd{GRID}(input, output, n);\n{WAIT}\ncudaSetDevice(0);»",
    ),
    Core(
        "GPU302",
        f"float* staging;\ncudaMalloc«Host|Managed»(&staging, {BYTES});\nmemset(staging, 0, {BYTES});",
        STEPS,
        f"staging[0] = i;\n«add{GRID}(output, staging, n);"
        f"|cudaMemcpyAsync(input, staging, {BYTES}, cudaMemcpyHostToDevice);\nadd{GRID}(output, input, n);»\n{WAIT}",
    ),
    Core(
        "GPU303",
        "",
        "",
        f"«|twice{GRID}(input, n);\n»?cudaDeviceSynchronize();\nauto start = std::chrono::steady_clock::now();\n"
        f"add{GRID}(output, input, n);\n?cudaDeviceSynchronize();\nauto stop = std::chrono::steady_clock::now();\n"
        'printf("%f\\n", std::chrono::duration<double>(stop - start).count());',
    ),
    Core("GPU402", "", STEPS, f"{ALLOCATE}\n{UPLOAD}\nadd{GRID}(output, scratch, n);\ncudaFree(scratch);"),
    Core(
        "GPU402",
        "",
        STEPS,
        f"{ALLOCATE}\n{UPLOAD}\ntwice{GRID}(scratch, n);\n«report<<<1, 1>>>(scratch);\n|»"
        f"cudaMemcpy(host + i * 8, scratch, 8 * sizeof(float), cudaMemcpyDeviceToHost);\nCHECK(cudaFree(scratch));",
    ),
    Core(
        "GPU402",
        "",
        STEPS,
        f"{PINNED}\nmemcpy(staging, host + i, {BYTES});\n«add{GRID}(output, staging, n);"
        f"|cudaMemcpy«|Async»(input, staging, {BYTES}, cudaMemcpyHostToDevice);\nadd{GRID}(output, input, n);»\n"
        "cudaFreeHost(staging);",
    ),
    Core(
        "GPU402",
        "",
        STEPS,
        "thrust::device_vector<float> values(n«||, 2.f| + i»);\n"
        "thrust::sequence(values.begin() + i % 4, values.end());\n"
        "host[i] = thrust::reduce(values.begin(), values.end());",
    ),
    Core(
        "GPU403",
        "",
        STEPS,
        f"{STREAM}\ntwice<<<2, 32, 0, stream>>>(output, n);\n"
        "«cudaStreamSynchronize(stream);\n|»cudaStreamDestroy(stream);",
    ),
    Core(
        "GPU403",
        "const float half = 0.5f;",
        STEPS,
        "cublasHandle_t handle;\ncublasCreate(&handle);\ncublasSscal(handle, n, &half, output, 1);\n"
        "«||cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);\ncublasSscal(handle, n, input + 2, output, 1);\n"
        f"|{STREAM}\ncublasSetStream(handle, stream);\ncublasSscal(handle, n, &half, input, 1);\n"
        "cudaStreamDestroy(stream);\n»cublasDestroy(handle);",
    ),
    Core(
        "GPU606",
        "",
        "",
        "flip<<<1, dim3(32, 2)«||, 256|, 44 * 1024»>>>(input, output);",
        kernel="""__global__ void flip(const float* from, float* to) {
    __shared__ float tile[«32|32|32|380»][32];«|
    extern __shared__ float extra[];»
    for (int r = threadIdx.y; r < 32; r += 2) tile[r][threadIdx.x] = from[r * 4 + threadIdx.x];
    __syncthreads();
    to[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y]«||| + (&tile[0][0])[33]| + sizeof(tile)\
| + *(tile[0] + 40)»;
}""",
    ),
    Core(
        "GPU607",
        "float *table, *totals;\ncudaMalloc(&table, 1024);\ncudaMalloc(&totals, 1024);\n"
        "cudaMemcpy(table, host, 1024, cudaMemcpyHostToDevice);\n"
        "cudaMemcpy(totals, host, 1024, cudaMemcpyHostToDevice);",
        "",
        "sums<<<1, 32>>>(«table|table|table|totals|totals + 8», totals, «steps|steps|6», 8);",
        "cudaMemcpy(host, totals, 1024, cudaMemcpyDeviceToHost);\ncudaFree(table);\ncudaFree(totals);",
        kernel="""__global__ void sums(const float* from, float* to, int rows, int columns) {
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    «if (c >= columns) return;|if (c >= columns) return;|if (c < columns)»
«||#pragma unroll 4
»    for (int r = 0; r < rows; ++r) «to[c] += from[r * columns + c];|to[c] *= from[r * columns + c];|{
        to[c] += from[r * columns + c];«|
        if (to[c] > 9) «break|return|continue»;|
        if (*(to + c) > 9) break;|
        to[r] += 1;»
    }»
}""",
    ),
]

# Statements that go between any two of the body's.
IN_LOOP = {
    "early exit": "if (i == «0|2») «break|continue|return»;",
    "printing": 'printf("pass %d\\n", i);',
    "size changes": "if (n < 48) «grow(n)|n += 4|*size += 4»;",
    "host write": "host[«0|i + 1»] += 1;",
    "other GPU": "cudaSetDevice(i % 2);",
    "comment": "// A remark.",
    "macro branch": '#ifdef VERBOSE\nputs("here");\n#endif',
}
AROUND_LOOP = {
    "unbraced branch": 'if (steps > «0|4»)\nLOOP«|\nelse\n    puts("none");»',
    "braced branch": "if (steps > «0|4») {\nLOOP\n}",
    "outer loop": "for (int epoch = 0; epoch < 2; ++epoch)«\nLOOP| {\nLOOP\n    host[1] += 1;\n}»",
    "pragma": "#pragma «unroll|GCC unroll 2»\nLOOP",
    "lambda": "auto all = [&] {\nLOOP\n};\nall();",
    "switch": "switch (steps) {\ncase 3:\nLOOP\n    break;\ndefault:\n    break;\n}",
    "name in use": "float* scratch = input;\nLOOP\ntwice<<<1, 32>>>(scratch, 8);",
}
START = """float host[256];
for (int k = 0; k < 256; ++k) host[k] = k % 7;
float *input, *output;
cudaMalloc(&input, sizeof host);
cudaMalloc(&output, sizeof host);
cudaMemcpy(input, host, sizeof host, cudaMemcpyHostToDevice);
cudaMemcpy(output, host, sizeof host, cudaMemcpyHostToDevice);"""
END = """show(host, 40);
cudaSetDevice(1);
cudaDeviceSynchronize();
cudaSetDevice(0);
cudaMemcpy(host, output, sizeof host, cudaMemcpyDeviceToHost);
show(host, 64);
cudaFree(input);
cudaFree(output);"""
PARAMETERS = "float* host, float* input, float* output, int n, int steps"


def surrounded_loop(rng, core, surroundings):
    body = expand(rng, core.body).splitlines()
    if not core.loop:
        return lines(*body)
    if rng.random() < 0.45:
        surroundings.append(rng.choice(list(IN_LOOP)))
        # A stream belongs to one GPU, and a lacking wait has its place.
        places = [0] if "stream" in core.body else range(len(body) + 1)
        body.insert(rng.choice(places), expand(rng, IN_LOOP[surroundings[-1]]))
    is_bare = len(body) == 1 and rng.random() < 0.5
    loop = expand(rng, core.loop) + (f"\n{indent(*body)}" if is_bare else f" {{\n{indent(*body)}\n}}")
    if "host + i * 8" in loop and "report" not in loop and not surroundings and rng.random() < 0.5:
        surroundings.append("OpenMP")
        return "#pragma omp parallel for\n" + loop.replace("scratch, host,", "scratch, host + 200,")
    if rng.random() < 0.4:
        surroundings.append(rng.choice(list(AROUND_LOOP)))
        return expand(rng, AROUND_LOOP[surroundings[-1]]).replace("LOOP", indent(loop))
    return loop


def cuda_case(seed, rng, core):
    surroundings = []
    loop = surrounded_loop(rng, core, surroundings)
    work = lines("int* size = &n;" * ("*size" in loop), expand(rng, core.before), loop, core.after)
    sizes = expand(rng, "«16|16|40», «3|3|3|6|0|-1»")
    end = END if "cudaSetDevice" in work else re.sub(r"cudaSetDevice\(1\).*?\(0\);\n", "", END, flags=re.DOTALL)
    form = rng.choice(["main", "function", "function", "unseen caller"])
    surroundings.append(form)
    function = lines(f"void work({PARAMETERS}) {{", indent(work), "}")
    call = f"work(host, input, {expand(rng, '«output|output|output|input»')}, {sizes});"
    if form == "main":
        function, call = "", lines("int n = {}, steps = {};".format(*sizes.split(", ")), work)
    main = lines("int main() {", indent(START, call, end), "}")
    shown = lines(expand(rng, core.kernel), function, main * (form != "unseen caller"))
    used = names_in(lines(shown, main))
    text = lines(
        "#include <cuda_runtime.h>\n#include <cstdio>\n#include <cstdlib>\n#include <cstring>",
        *(include for word, include in INCLUDES.items() if word in shown),
        *(definition for name, definition in DEFINITIONS.items() if name in used),
        shown,
    )
    lacking = re.compile(r"^( *)\?(.*\n)", re.MULTILINE)
    mended = lacking.sub(r"\1\2", text) if lacking.search(text) else ""
    files = {"main.cu": lacking.sub("", text) + "\n"}
    return Case(seed, f"{core.name} C++", files, [main * (form == "unseen caller")], surroundings, mended=mended)
