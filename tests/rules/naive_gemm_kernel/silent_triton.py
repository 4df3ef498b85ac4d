import torch
import triton
import triton.language as tl


@triton.jit
def recurrence(keys, values, out, N, K):
    rows, cols = tl.program_id(0) * 32 + tl.arange(0, 32), tl.program_id(1) * 32 + tl.arange(0, 32)
    state = tl.zeros((32, 32), tl.float32)
    for t in range(K):
        state += tl.load(keys + t * N + rows)[:, None] * tl.load(values + t * N + cols)[None, :]
        tl.store(out + t * N + cols, tl.sum(state, 0))  # twin: pass
