import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
__global__ void first_row(const float* w, float* y) { y[threadIdx.x] = w[threadIdx.x]; }
void run(torch::Tensor weight, torch::Tensor y) {
    auto turned = weight.t().contiguous();  // expect: warning
    first_row<<<1, 256>>>(turned.data_ptr<float>(), y.data_ptr<float>());
}
"""
ops = load_inline("ops", "void run(torch::Tensor weight, torch::Tensor y);", SOURCE, functions=["run"])


class Row(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(256, 256))

    def forward(self, y):
        ops.run(self.weight, y)
