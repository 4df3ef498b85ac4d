import torch
import triton
import triton.language as tl


@triton.autotune(configs=[triton.Config({"BLOCK": 256}), triton.Config({"BLOCK": 512})], key=["n"])
@triton.jit
def by_grid(x, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, -tl.load(x + i, mask=i < n))  # expect: warning


@triton.jit
def by_length(x, n, BLOCK: tl.constexpr):
    row = x + tl.program_id(0) * n
    tl.store(row, tl.sum(tl.load(row + tl.arange(0, BLOCK))))  # expect: warning


@triton.jit
def by_loop(x, out, rows, n, BLOCK: tl.constexpr):
    r, k = tl.arange(0, 16), tl.arange(0, BLOCK)
    at, total = x + r[:, None] * n + k[None, :], tl.zeros((16, BLOCK), tl.float32)
    for _ in range(0, n, BLOCK):
        total += tl.load(at, mask=r[:, None] < rows, other=0.0)  # expect: warning
        at += BLOCK
    tl.store(out + r, tl.sum(total, axis=1), mask=r < rows)


@triton.jit
def stale(x, out, n, BLOCK: tl.constexpr):
    k, total = tl.arange(0, BLOCK), 0.0
    for start in range(0, n, BLOCK):
        total += tl.sum(tl.load(x + start + k, mask=k < n, other=0.0))  # expect: warning
    tl.store(out, total)


@triton.jit
def largest(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out, tl.max(tl.load(x + i, mask=i < n, other=0.0)))  # expect: warning


@triton.jit
def variance(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    v = tl.load(x + i, mask=i < n, other=0.0)  # expect: warning
    centred = v - tl.sum(v) / n
    tl.store(out, tl.sum(centred * centred) / n)


@triton.jit
def pool(x, out, n, taps, BLOCK: tl.constexpr):
    i, best = tl.arange(0, BLOCK), tl.full((BLOCK,), float("-inf"), tl.float32)
    for k in range(taps):
        best = tl.maximum(best, tl.load(x + i + k, mask=i + k < n))  # expect: warning
    tl.store(out + i, best, mask=i < n)


def run(x, out):
    rows, n = x.shape
    by_grid[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, x.numel())
    by_length[(rows,)](x, n, BLOCK=triton.next_power_of_2(n))
    by_loop[(1,)](x, out, rows, n, BLOCK=64)
    stale[(1,)](x, out, n, BLOCK=64)
    largest[(1,)](x, out, n, BLOCK=1024)
    variance[(1,)](x, out, n, BLOCK=1024)
    pool[(1,)](x, out, n, 3, BLOCK=1024)


@triton.jit
def taken_apart(x, out, n, width, stride):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out + i, tl.load(x + i // width * stride + i % width), mask=i < n)  # expect: warning


def run_taken_apart(x, out):
    taken_apart[(triton.cdiv(x.numel(), 256),)](x, out, x.numel(), x.shape[1], x.stride(0))
