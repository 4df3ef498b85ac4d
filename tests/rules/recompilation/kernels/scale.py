import torch
import triton
import triton.language as tl


@triton.autotune(configs=[triton.Config({}, num_warps=4), triton.Config({}, num_warps=8)], key=["total"])
@triton.jit
def scale_kernel(
    source,
    gains,
    result,
    total,  # expect: warning
    rows: tl.constexpr,  # expect: warning
    result_stride: tl.constexpr,  # expect: warning
    width: tl.constexpr,
    count: tl.constexpr,
    bucket: tl.constexpr,
    block: tl.constexpr,
):
    at = tl.arange(0, block)
    values = tl.load(source + at * width, mask=at < rows) * tl.load(gains + at % count)
    tl.store(result + tl.program_id(0) * result_stride + at, values, mask=at < total)


def scale(x, gains):
    rows, width = x.shape
    result = torch.empty((width, rows), device=x.device)
    count = gains.numel()  # twin: gains => x
    bucket = triton.cdiv(rows, 2048)  # twin: 2048 => 16
    block = triton.next_power_of_2(rows)  # twin: triton.next_power_of_2(rows) => rows
    scale_kernel[(width,)](x, gains, result, x.numel(), rows, result.stride(0), width, count, bucket, block)
    return result
