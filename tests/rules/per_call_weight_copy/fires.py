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
        self.layers = torch.nn.ParameterList([torch.nn.Parameter(torch.randn(1024, 1024)) for _ in range(4)])
        self.register_buffer("table", torch.randn(1024, 1024))

    def turned(self):
        return self.linear.weight.t()

    def packed(self):
        return self.turned().contiguous()  # expect: warning

    def forward(self, out):
        sums[(1024,)](self.packed(), out, 1024, BLOCK=1024)
        run(self.linear.weight.T, out)
        sums[(1024,)](self.layers[1].t().contiguous(), out, 1024, BLOCK=1024)  # expect: warning
        table = self.table.permute(1, 0).contiguous()  # expect: warning
        sums[(1024,)](table, out, 1024, BLOCK=1024)
