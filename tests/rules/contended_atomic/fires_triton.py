import torch
import triton
import triton.language as tl


@triton.jit
def each_element(x, total):
    tl.atomic_add(total, tl.load(x + tl.program_id(0)))  # expect: warning


@triton.jit
def each_lane(x, total):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.atomic_add(total + tl.zeros((256,), tl.int32), tl.load(x + i))  # expect: warning


@triton.jit
def each_block(x, total):
    tl.atomic_add(total, tl.sum(tl.load(x + tl.program_id(0) * 256 + tl.arange(0, 256))))  # twin: tl.sum => tl.abs
