#include <torch/extension.h>

struct Particle { float position[3], velocity[3]; float mass, charge, age; };

__device__ float norm(const float* row, int n) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += row[k] * row[k];  // expect: warning
    return sum;
}

__global__ void through_helper(const float* x, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = norm(x + i * n, n);
}

__global__ void transposes(const float* in, float* out, int h, int w) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float v = in[y * w + x];
    out[x * h + y] = v;  // expect: warning
    out[x * h + y + 1] = v;
}

__global__ void splits_the_wrong_way(float* a, int rows, int cols) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    a[(i % rows) * cols + i / rows] = 0;  // expect: warning
}

__global__ void own_chunk(float* a, int chunk) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * chunk;
    for (int i = first; i < first + chunk; ++i) a[i] = 0;  // expect: warning
}

__global__ void large_struct(Particle* all) { all[threadIdx.x].age += 1; }  // expect: warning

__global__ void clamped(const float* in, float* out, int h, int w) {
    int r = min(max((int)threadIdx.x - 1, 0), h - 1);
    out[threadIdx.x] = in[r * w + blockIdx.x];  // expect: warning
}

__global__ void accessor(torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits> a) {
    a[threadIdx.x][blockIdx.x] = 0;  // expect: warning
}

__global__ void plane_for_each_thread(const float* in, float* out, int channels, int area) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, image = i / channels, channel = i % channels;
    float sum = 0;
    for (int k = 0; k < area; ++k) sum += in[(image * channels + channel) * area + k];  // expect: warning
    out[i] = sum;
}
