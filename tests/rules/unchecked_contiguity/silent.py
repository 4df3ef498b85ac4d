import torch
import triton
import triton.language as tl


@triton.jit
def scale(x, gain, y, row_length, n, BLOCK: tl.constexpr):
    row, i = tl.program_id(0), tl.arange(0, BLOCK)
    v = tl.load(x + row * row_length + i, mask=i < n) * tl.load(gain + i, mask=i < n)
    tl.store(y + row * n + i, v, mask=i < n)


def copied(x, gain):
    x = x.contiguous()  # twin: pass
    scale[(x.shape[0],)](x, gain, torch.empty_like(x), x.shape[1], x.shape[1], BLOCK=1024)


def strided(x, gain):
    scale[(x.shape[0],)](x, gain, x.new_empty(x.shape), x.stride(0), x.shape[1], BLOCK=1024)  # twin: x.stride(0) => x.shape[1]


def asserted(x, y, gain):
    assert all(t.is_contiguous() for t in (x, y))  # twin: is_contiguous() => is_cuda
    scale[(x.shape[0],)](x, gain, y, x.shape[1], x.shape[1], BLOCK=1024)


def computed(x, gain):
    scale[(x.shape[0],)](x, gain, torch.empty_like(x), x.shape[1], x.shape[1], BLOCK=1024)


def caller(a, gain):
    computed((a * 2)[1:], gain)  # twin: [1:] => [:, 1:]


def packed(function):
    return lambda *tensors: function(*[t.contiguous() for t in tensors])


@packed  # twin: packed => torch.no_grad()
def decorated(x, gain):
    scale[(x.shape[0],)](x, gain, torch.empty_like(x), x.shape[1], x.shape[1], BLOCK=1024)
