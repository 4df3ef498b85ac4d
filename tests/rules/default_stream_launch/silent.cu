#include <torch/extension.h>

__global__ void negate(float* x) { x[threadIdx.x] *= -1; }

void on_a_stream(torch::Tensor x, cudaStream_t stream) {
    negate<<<1, 256, 0, stream>>>(x.data_ptr<float>());  // twin: 0, stream => 0, 0
}

void between_waits(torch::Tensor x) {
    cudaDeviceSynchronize();  // twin: cudaDeviceSynchronize(); =>
    negate<<<1, 256>>>(x.data_ptr<float>());
    cudaDeviceSynchronize();
}

void own_memory(torch::Tensor x) {
    float* buffer;
    cudaMalloc(&buffer, x.numel() * sizeof(float));
    negate<<<1, 256>>>(buffer);  // twin: buffer => x.data_ptr<float>()
}
