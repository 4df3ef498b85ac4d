import torch
import triton
import triton.language as tl


@triton.jit
def offsets(lengths, starts, n):
    total = 0  # twin: 0 => 0.0
    for k in range(n):
        tl.store(starts + k, total)
        total += tl.load(lengths + k)


@triton.jit
def scales(largest, out):
    i = tl.program_id(0)
    tl.store(out + i, 127.0 / tl.load(largest + i))


@triton.jit
def beside_blocks(x, gain):
    i = tl.program_id(0) + tl.arange(0, 64)  # twin: + tl.arange(0, 64) =>
    tl.store(x + i, tl.load(x + i) * tl.exp(tl.load(gain)))


def run(lengths, x, out):
    offsets[(1,)](lengths, out, lengths.numel())
    scales[(x.shape[0],)](x, out)  # twin: x.shape[0] => x.numel()
    beside_blocks[(x.numel(),)](x, out)
