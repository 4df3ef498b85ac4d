import torch
import triton
import triton.language as tl


@triton.jit
def row_sums(x, out, n, row_stride, column_stride):
    rows, total = tl.program_id(0) * 64 + tl.arange(0, 64), tl.zeros((64,), tl.float32)
    for k in range(n):
        total += tl.load(x + rows * row_stride + k * column_stride)  # expect: warning
    tl.store(out + rows, total)


def run(x, out):
    row_sums[(x.shape[0] // 64,)](x, out, x.shape[1], x.stride(0), x.stride(1))
