import torch
import triton
import triton.language as tl


@triton.jit
def lanes(size):
    return tl.arange(0, size)


@triton.jit
def kernel(x, table, shape, n, ACT: tl.constexpr, BLOCK: tl.constexpr):
    HALF: tl.constexpr = BLOCK // 2  # twin: : tl.constexpr =>
    i = lanes(BLOCK)  # twin: BLOCK => n
    v = tl.load(x + i[:, None] * shape[1] + tl.arange(0, HALF)[None, :])
    if tl.sum(v) > 0:  # twin: tl.sum(v) => tl.sum(v, axis=0)
        v = tl.extra.libdevice.tanh(v)  # twin: .extra.libdevice =>
    pair = (v, v)  # twin: (v, v) => v + v
    v = pair[0]
    if ACT == "tanh":
        v = tl.tanh(v)
    if hasattr(tl, "sinh"):  # twin: hasattr(tl, "sinh") => n > 0
        v = tl.sinh(v)
    other = table.to(tl.pointer_type(tl.float32))  # twin: .to(tl.pointer_type(tl.float32)) =>
    tl.store(other, tl.sum(tl.newer_function(v)) * tl.sum(n) * 2**HALF + v.shape[0])


def run(x, n):
    kernel[1, n](x, x.data_ptr(), (4, 8), n, ACT="none", BLOCK=64)  # twin: "none" => "tanh"
