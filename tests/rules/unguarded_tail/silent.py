import torch
import triton
import triton.language as tl


@triton.jit
def asserted(x, BLOCK: tl.constexpr):
    tl.store(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 0)


def run_asserted(x):
    assert x.numel() % 256 == 0  # twin: pass
    asserted[((x.numel() + 255) // 256,)](x, 256)


@triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})  # twin: % args["BLOCK"] == 0 => > 0
@triton.jit
def flagged(x, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    if EVEN:
        tl.store(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 0)


@triton.jit
def wrapped(x, n, BLOCK: tl.constexpr):
    i = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)) % n  # twin: % n =>
    tl.store(x + i, 0)


@triton.jit
def padded(x, BLOCK: tl.constexpr):
    tl.store(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 0)


@triton.jit
def known(x, BLOCK: tl.constexpr):
    tl.store(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 0)


@triton.jit
def tiled(x, n, BLOCK: tl.constexpr):
    tile = tl.make_block_ptr(x, (n,), (1,), (tl.program_id(0) * BLOCK,), (BLOCK,), (0,))
    tl.store(tile, tl.zeros((BLOCK,), tl.float32), boundary_check=(0,))  # twin: , boundary_check=(0,) =>


@triton.jit
def fills(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    v = tl.load(x + i, mask=i < n, other=0.0)
    tl.store(out, tl.max(tl.abs(v)))  # twin: tl.abs(v) => v
    shift = tl.max(v)
    tl.store(out + 1, tl.sum(tl.where(i < n, tl.exp(v - shift), 0.0)))  # twin: tl.where(i < n, tl.exp(v - shift), 0.0) => tl.exp(v - shift)
    low = tl.load(x + i, mask=i < n, other=-float("inf"))
    tl.store(out + 2, tl.sum(tl.exp(low - tl.max(low))))  # twin: tl.exp(low - tl.max(low)) => low


def run(x, n):
    blocks = triton.cdiv(n, 256)
    flagged[(blocks,)](x, n, 256)
    wrapped[(blocks,)](x, n, 256)
    padded[(blocks,)](torch.empty(blocks * 256, device="cuda"), 256)  # twin: blocks * 256 => n
    known[(triton.cdiv(4096, 256),)](x, 256)  # twin: 4096 => 3000
    tiled[(blocks,)](x, n, 256)
    fills[(1,)](x, x, n, 1024)


@triton.jit
def in_steps(x, width, BLOCK: tl.constexpr):
    for start in range(0, width, BLOCK):
        tl.store(x + start + tl.arange(0, BLOCK), 0)


class Clear(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        assert width % 128 == 0  # twin: pass
        self.width = width

    def forward(self, x):
        in_steps[(1,)](x, self.width, 128)
