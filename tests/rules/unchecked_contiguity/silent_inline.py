import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
__global__ void shift(const float* x, const float* bias, float* y, int n, int channels) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] + bias[i % channels];
}
torch::Tensor shifted(torch::Tensor x, torch::Tensor bias) {
    auto y = torch::empty_like(x);
    int n = x.numel();
    shift<<<(n + 255) / 256, 256>>>(x.data_ptr<float>(), bias.data_ptr<float>(), y.data_ptr<float>(), n, x.size(1));
    return y;
}
"""
ops = load_inline("ops", "torch::Tensor shifted(torch::Tensor x, torch::Tensor bias);", SOURCE, functions=["shifted"])


class Shift(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(64, 64)
        self.ops = ops

    def forward(self, x, bias):
        first = self.ops.shifted(self.linear(x), bias)  # twin: self.linear(x) => x
        return first
