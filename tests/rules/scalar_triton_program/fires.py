import torch
import triton
import triton.language as tl


@triton.jit
def add(a, b, out):  # expect: warning
    i = tl.program_id(0)
    tl.store(out + i, tl.load(a + i) + tl.load(b + i))


@triton.jit
def row_sums(x, out, n):  # expect: warning
    row, total = tl.program_id(0), 0.0
    for k in range(n):
        total += tl.load(x + row * n + k)
    tl.store(out + row, total)


def run(a, b, out):
    add[(a.numel(),)](a, b, out)
    row_sums[(a.shape[0],)](a, out, a.shape[1])
