__global__ void stretch(const float* in, float* out, float rate, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x < width) out[x] = in[int(rate * x)];
}

__global__ void interleave(const float* planes, float* out, int size, int factor) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    out[x] = planes[(x % factor) * size + x / factor];
}
