import torch
import triton
import triton.language as tl


@triton.jit
def one_output(a, b, c, N, K, BLOCK: tl.constexpr):
    row, col, total = tl.program_id(0), tl.program_id(1), 0.0
    for start in range(0, K, BLOCK):  # expect: warning
        k = start + tl.arange(0, BLOCK)
        total += tl.sum(tl.load(a + row * K + k, mask=k < K) * tl.load(b + col * K + k, mask=k < K))
    tl.store(c + row * N + col, total)


@triton.jit
def outer_products(a, b, c, N, K):
    rows, cols = tl.program_id(0) * 32 + tl.arange(0, 32), tl.program_id(1) * 32 + tl.arange(0, 32)
    total = tl.zeros((32, 32), tl.float32)
    for k in range(K):  # expect: warning
        total += tl.load(a + rows * K + k)[:, None] * tl.load(b + k * N + cols)[None, :]
    tl.store(c + rows[:, None] * N + cols[None, :], total)
