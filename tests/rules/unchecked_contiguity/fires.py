import torch
import triton
import triton.language as tl


@triton.jit
def row_sums(x, out, n, BLOCK: tl.constexpr):
    row, i = tl.program_id(0), tl.arange(0, BLOCK)
    tl.store(out + row, tl.sum(tl.load(x + row * n + i, mask=i < n, other=0.0)))


@triton.jit
def halve(x, y, n):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(y + i, tl.load(x + i, mask=i < n) / 2, mask=i < n)


def sums(x):
    out = x.new_empty(x.shape[0])
    row_sums[(x.shape[0],)](x, out, x.shape[1], BLOCK=1024)  # expect: warning
    return out


def halved(x):
    y = torch.empty_like(x)
    halve[(triton.cdiv(x.numel(), 256),)](x, y, x.numel())  # expect: warning
    return y


class Half(torch.nn.Module):
    def forward(self, x):
        return halved(x.float())


def gate_sums(a, b):
    _, gate = (a @ b).chunk(2, dim=-1)
    out = gate.new_empty(gate.shape[0])
    row_sums[(gate.shape[0],)](gate, out, gate.shape[1], BLOCK=1024)  # expect: warning
    return out


def column_sums(a, b):
    turned = (a @ b).t()
    out = turned.new_empty(turned.shape[0])
    row_sums[(turned.shape[0],)](turned, out, turned.shape[1], BLOCK=1024)  # expect: warning
    return out


def viewed_slice(a, b):
    part = (a @ b)[:, :64].view(-1, 8, 8)
    row_sums[(part.shape[0],)](part, part.new_empty(part.shape[0]), 64, BLOCK=64)  # expect: warning
