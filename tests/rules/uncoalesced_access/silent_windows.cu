__global__ void pool(const float* in, float* out, int width, int p) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    float best = 0;
    for (int a = 0; a < p; ++a)
        for (int b = 0; b < p; ++b) best = fmaxf(best, in[(y * p + a) * width + x * p + b]);  // twin: (y * p + a) * width + x * p + b => (x * p + a) * width + y * p + b
    out[y * (width / p) + x] = best;
}

__global__ void every_few(const float* in, float* out, int skip) {
    out[threadIdx.x] = in[threadIdx.x * skip];  // twin: * skip => * skip + blockIdx.x
}
