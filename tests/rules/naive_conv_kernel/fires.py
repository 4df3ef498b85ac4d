import torch
import triton
import triton.language as tl


@triton.jit
def conv(x, w, y, C, L, OL, K: tl.constexpr, BLOCK: tl.constexpr):
    at, f = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.program_id(1)
    total = tl.zeros((BLOCK,), tl.float32)
    for c in range(C):  # expect: warning
        for k in tl.static_range(K):
            total += tl.load(x + c * L + at + k, mask=at < OL) * tl.load(w + (f * C + c) * K + k)
    tl.store(y + f * OL + at, total, mask=at < OL)
