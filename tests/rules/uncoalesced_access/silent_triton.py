import torch
import triton
import triton.language as tl


@triton.jit
def tiles(x, gains, n):
    rows, cols = tl.arange(0, 64), tl.arange(0, 32)
    at = x + rows[None, :] * n + cols[:, None]  # twin: cols[:, None] => cols[:, None] * n + tl.program_id(0)
    tl.store(at, tl.load(at) * tl.load(gains + rows * n + tl.program_id(0))[None, :])


@triton.jit
def column_sums(x, out, n, row_stride, column_stride):
    cols, total = tl.arange(0, 64), tl.zeros((64,), tl.float32)
    for k in range(n):
        total += tl.load(x + k * row_stride + cols * column_stride)
    tl.store(out + cols, total)


def run(x, out):
    column_sums[(1,)](x, out, x.shape[0], x.stride(0), x.stride(1))  # twin: x.stride(0), x.stride(1) => x.stride(1), x.stride(0)


@triton.jit
def corner_sums(corners, out, row_stride, CORNERS: tl.constexpr):
    rows, total = tl.arange(0, 64), tl.zeros((64,), tl.float32)
    for k in tl.static_range(CORNERS):  # twin: tl.static_range => range
        total += tl.load(corners + rows * row_stride + k)
    tl.store(out + rows, total)


def run_corners(corners, out):
    _, count = corners.shape
    corner_sums[(1,)](corners, out, corners.stride(0), CORNERS=count)


@triton.jit
def clear_column(table, column, row_stride, column_stride):
    tl.store(table + tl.arange(0, 64) * row_stride + column * column_stride, 0.0)


def run_transposed(n, m, column):
    table = torch.ones((n, m), device="cuda").t()[:64]  # twin: .t()[:64] => .contiguous()
    clear_column[(1,)](table, column, table.stride(0), table.stride(1))
