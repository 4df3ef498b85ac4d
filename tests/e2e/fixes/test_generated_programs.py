"""A slice of the generated programs keeps its results under `--fix`, and the generator notices when one does not."""

import pytest
from generator.case import Case
from generator.check import Tally, check, generate
from generator.cuda_runs import compare_cuda
from generator.python_runs import compare_python

# The first ones, and rare ones that reach a hazard of their own.
SEEDS = [
    *range(1500),
    503010,
    503291,
    506506,
    507154,
    508313,
    510201,
    513863,
    519387,
    602034,
    609091,
    613230,
    714543,
    717811,
    717935,
]


@pytest.fixture(scope="module")
def tally(program, worker):
    counts = Tally()
    check(program, [generate(seed) for seed in SEEDS], counts)
    return counts


def test_no_fix_changes_a_result_and_each_core_is_fixed(tally):
    examples = {(failure.case.core, failure.kind): failure.reproducer() for failure in tally.failures}
    assert not examples, "\n\n".join(examples.values())
    # A fix that is refused keeps the memory small too, so the large cores need not be rewritten.
    assert {core for core in tally.generated if not tally.compared[core]} <= {"large"}


PYTHON = """import harness, torch
host = torch.zeros(4, pin_memory=True)
weight = torch.ones(4, device="cuda", requires_grad=True)
moved = host.to("cuda", non_blocking=True)
torch.cuda.synchronize()
host += 1
(weight * 2).sum().backward()
print("done", 1.5)
harness.record(weight, moved, moved.clone(), torch.ones(2, device="cuda"))
"""


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("1.5", "1.50000001", None),
        ("1.5", "1.6", "printed text"),
        ("torch.cuda.synchronize()", "torch.cuda.synchronize(1)", "race"),
        ("(weight * 2)", "(weight * 3)", "gradient"),
        ("(weight * 2)", "(weight * host)", "error"),
        ("moved.clone()", "moved", "aliasing"),
        ("moved.clone()", "moved.double()", "value"),
        ('2, device="cuda"', "2", "device"),
        ("host += 1", "torch.rand(1)", "random state"),
        ("host += 1", "torch.empty(1 << 27)", "memory"),
    ],
)
def test_a_change_in_python_is_noticed(old, new, kind):
    has_run, change = compare_python(Case(0, "", {"main.py": PYTHON}), {"main.py": PYTHON.replace(old, new)})
    assert has_run
    assert (change and change[0]) == kind


CUDA = """__global__ void reverse(float* values) {
    __shared__ float held[8];
    held[threadIdx.x] = threadIdx.x;
    __syncthreads();
    values[threadIdx.x] = held[7 - threadIdx.x];
}
int main() {
    float* values;
    cudaMallocManaged(&values, 32);
    reverse<<<1, 8>>>(values);
    cudaDeviceSynchronize();
    printf("%f", values[0]);
    cudaFree(values);
}"""


def test_a_change_in_cuda_is_noticed(tmp_path):
    edits = {
        ("held[7 - threadIdx.x]", "7 - threadIdx.x"): None,
        ("cudaDeviceSynchronize();", ""): "printed text",
        ("cudaFree(values);", ""): "printed text",
        ("32", "16"): "error",
        ("<<<1, 8>>>", "<<<1, 8, 48 * 1024>>>"): "error",
        ("float* values;", "#pragma unroll\nfloat* values;"): "compiling",
    }
    pairs = [(Case(at, "", {"main.cu": CUDA}), {"main.cu": CUDA.replace(*edit)}) for at, edit in enumerate(edits)]
    assert [change and change[0] for _, change in compare_cuda(pairs, tmp_path)] == list(edits.values())
