import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
__global__ void negate(float* x) { x[threadIdx.x] *= -1; }
void run(torch::Tensor x) { negate<<<1, 256>>>(x.data_ptr<float>()); }  // expect: warning
"""
ops = load_inline("ops", "void run(torch::Tensor x);", SOURCE, functions=["run"])
step = torch.compile(lambda x: ops.run(x), mode="reduce-overhead")
