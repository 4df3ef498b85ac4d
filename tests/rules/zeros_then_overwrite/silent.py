import torch
import triton
import triton.language as tl


@triton.jit
def copy(x, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, tl.load(x + i, mask=i < n), mask=i < n)


@triton.jit
def keep_positive(x, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i, mask=i < n)
    tl.store(y + i, v, mask=(i < n) & (v > 0))  # twin: (i < n) & (v > 0) => i < n


@triton.jit
def add_to(x, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(y + i, tl.load(x + i, mask=i < n), mask=i < n)  # twin: atomic_add => store


class Steps(torch.nn.Module):
    def forward(self, x):
        n = x.numel()
        grid = lambda meta: (triton.cdiv(n, meta["BLOCK"]),)
        padded = torch.zeros(n + 8, device=x.device)  # twin: n + 8 => n
        copy[grid](x, padded, n, BLOCK=256)
        kept = torch.zeros_like(x)
        keep_positive[grid](x, kept, n, BLOCK=256)
        added = torch.zeros_like(x)
        add_to[grid](x, added, n, BLOCK=256)
        partly = torch.zeros_like(x)
        copy[(4,)](x, partly, n, BLOCK=256)  # twin: (4,) => grid
        seen = torch.zeros_like(x)
        x = x + seen  # twin: pass
        copy[grid](x, seen, n, BLOCK=256)
        return padded, kept, added, partly, seen
