import torch
import triton
import triton.language as tl


@triton.jit
def names(x, n, BLOCK: tl.constexpr):
    i = tl.program_id(3) + tl.arange(0, BLOCK)  # expect: error
    v = tl.math.tanh(tl.load(x + i))  # expect: error
    tl.store(x + i, tl.relu(v))  # expect: error


@triton.autotune(configs=[triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 96})], key=["n"])
@triton.jit
def ranges(x, n, BLOCK: tl.constexpr):
    half = BLOCK // 2
    tl.store(x + tl.arange(0, n), 0)  # expect: error
    tl.store(x + tl.arange(0, half), 0)  # expect: error
    tl.store(x + tl.arange(0, BLOCK), 0)  # expect: error


@triton.jit
def values(x, n):
    i = tl.arange(0, 64)
    v = tl.load(x + i)
    if i < n:  # expect: error
        v = v**2  # expect: error
    for k in range(n):
        if k > 3:
            break  # expect: error
    tl.store(x, v[3])  # expect: error
    tl.store(x + i, tl.max(v, 0.0))  # expect: error
    tl.store(x + 1, x[2])  # expect: error


@triton.jit
def fine(x):
    tl.store(x, 0)


@triton.jit
def forgotten(x):
    tl.store(x, tl.tanh(1.0))  # expect: note


def run(x, n):
    names[(1, 2, 3, 4)](x, n, BLOCK=64)
    ranges[(1,)](x, n)
    values[(1,)](x, n)
    fine[triton.cdiv(n, 64)](x)  # expect: error
    fine[lambda meta: n // 64](x)  # expect: error
    fine[(1, 2, 3, 4)](x)  # expect: error
    fine[(1,), (64,)](x)  # expect: error
    fine[(1,)](x.data_ptr())  # expect: error
    fine[(tl.cdiv(n, 64),)](x)  # expect: error
