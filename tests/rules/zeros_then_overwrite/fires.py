import torch
import triton
import triton.language as tl


@triton.jit
def negate(x, y, row_stride, n, BLOCK: tl.constexpr):
    row, i = tl.program_id(0), tl.arange(0, BLOCK)
    tl.store(y + row * row_stride + i, -tl.load(x + row * n + i, mask=i < n), mask=i < n)


class Negate(torch.nn.Module):
    def forward(self, x):
        rows, n = x.shape
        y = torch.zeros_like(x)  # expect: note
        negate[(rows,)](x, y, y.stride(0), n, BLOCK=triton.next_power_of_2(n))
        return y
