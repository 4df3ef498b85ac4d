import torch
import triton
import triton.language as tl


@triton.jit
def sums(w, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + tl.program_id(0), tl.sum(tl.load(w + tl.program_id(0) * n + i, mask=i < n, other=0.0)))


class Trained(torch.autograd.Function):
    @staticmethod
    def forward(ctx, w, out):
        sums[(1024,)](w.t().contiguous(), out, 1024, BLOCK=1024)

    @staticmethod
    def backward(ctx, grad):  # twin: backward => describe
        return grad, None


class Sums(torch.nn.Module):
    def __init__(self, first):
        super().__init__()
        self.linear = torch.nn.Linear(1024, 1024)
        self.turned = torch.nn.Parameter(first.t())  # twin: first.t() => first
        self.kept = self.linear.weight.t().contiguous()

    def forward(self, x, out):
        sums[(1024,)](self.linear.weight.contiguous(), out, 1024, BLOCK=1024)  # twin: weight => weight.t()
        sums[(1024,)](self.linear.weight.t().transpose(0, 1).contiguous(), out, 1024, BLOCK=1024)  # twin: .t() =>
        sums[(1024,)](self.turned.t().contiguous(), out, 1024, BLOCK=1024)
        sums[(1024,)](x.t().contiguous(), self.kept, 1024, BLOCK=1024)
        Trained.apply(self.linear.weight, out)
        return x @ self.linear.weight.t().contiguous()
