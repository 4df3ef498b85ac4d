#include <torch/extension.h>

__global__ void strided(const float* x, float* y, int64_t n) {
    for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        if (x[i] > 0) y[i] = x[i];
        else y[i] = 0.1f * x[i];
    }
}

torch::Tensor leaky(torch::Tensor x) {
    auto y = torch::zeros_like(x);  // expect: note
    strided<<<256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.numel());
    return y;
}

__global__ void outer(const float* a, const float* b, float* c, int rows, int cols) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows || col >= cols) return;
    c[row * cols + col] = a[row] * b[col];
}

torch::Tensor outer_product(torch::Tensor a, torch::Tensor b) {
    int rows = a.size(0), cols = b.size(0);
    auto c = torch::zeros({rows, cols}, a.options());  // expect: note
    dim3 block(32, 8), grid((cols + block.x - 1) / block.x, (rows + block.y - 1) / block.y);
    outer<<<grid, block>>>(a.data_ptr<float>(), b.data_ptr<float>(), c.data_ptr<float>(), rows, cols);
    return c;
}

__global__ void shrink(const float* x, float* y, int planes, int length, int shorter) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= planes * shorter) return;
    int plane = i / shorter, at = i % shorter;
    y[plane * shorter + at] = x[plane * length + at] + x[plane * length + at + 2];
}

torch::Tensor shrunk(torch::Tensor x) {
    int planes = x.size(0), shorter = x.size(1) - 2;
    auto y = torch::zeros({planes, shorter}, x.options());  // expect: note
    shrink<<<(planes * shorter + 255) / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), planes, x.size(1), shorter);
    return y;
}

__global__ void first(const float* x, float* y, int width) {
    if (threadIdx.x == 0) y[blockIdx.x] = x[blockIdx.x * width];
}

torch::Tensor firsts(torch::Tensor x) {
    auto y = torch::zeros({x.size(0)}, x.options());  // expect: note
    first<<<x.size(0), 64>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.size(1));
    return y;
}

__global__ void spread(const float* x, float* y, int images, int channels, int length, int taps) {
    int shorter = length - taps + 1, i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= images * shorter) return;
    for (int c = 0; c < channels; ++c) y[(i / shorter * channels + c) * shorter + i % shorter] = x[i];
}

torch::Tensor spread_out(torch::Tensor x, int channels, int taps) {
    int images = x.size(0), length = x.size(1), shorter = length - taps + 1;
    auto y = torch::zeros({images, channels, shorter}, x.options());  // expect: note
    spread<<<(images * shorter + 255) / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), images, channels, length, taps);
    return y;
}

__global__ void clear(float* y, int rows, int cols) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < rows * cols) y[i] = 1;
}

torch::Tensor cleared(torch::Tensor x) {
    auto y = torch::zeros_like(x);  // expect: note
    clear<<<(x.numel() + 255) / 256, 256>>>(y.data_ptr<float>(), x.size(0), x.size(1));
    return y;
}
