import torch
import triton
import triton.language as tl


@triton.jit
def sums(w, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + tl.program_id(0), tl.sum(tl.load(w + tl.program_id(0) * n + i, mask=i < n, other=0.0)))


def run(w, out):
    w = w.contiguous()  # expect: warning
    sums[(w.shape[0],)](w, out, w.shape[1], BLOCK=1024)


class Sums(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(1024, 1024)
        self.register_buffer("table", torch.randn(1024, 1024))

    def forward(self, out):
        run(self.linear.weight.T, out)
        table = self.table.permute(1, 0).contiguous()  # expect: warning
        sums[(1024,)](table, out, 1024, BLOCK=1024)
