#include <torch/extension.h>

__global__ void negate(float* x) { x[threadIdx.x] *= -1; }

void run(torch::Tensor x) { negate<<<1, 256>>>(x.data_ptr<float>()); }  // expect: warning

TORCH_LIBRARY_IMPL(shop, CUDA, m) { m.impl("negate", run); }
