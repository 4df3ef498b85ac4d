__global__ void in_half(const __half* a, const __half* b, __half* c, int n) {
    int row = blockIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    __half sum = __float2half(0);
    for (int k = 0; k < n; ++k) sum = __hadd(sum, __hmul(a[row * n + k], b[k * n + col]));  // expect: warning
    c[row * n + col] = sum;
}

__global__ void half_tiled(const float* a, const float* b, float* c, int n) {
    __shared__ float tile[16][16];
    int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
    float sum = 0;
    for (int t = 0; t < n; t += 16) {
        tile[threadIdx.y][threadIdx.x] = a[row * n + t + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < 16; ++k) sum += tile[threadIdx.y][k] * b[(t + k) * n + col];  // expect: warning
        __syncthreads();
    }
    c[row * n + col] = sum;
}

__global__ void matrix_times_vector(const float* a, const float* x, float* y, int n) {
    extern __shared__ float shared[];
    shared[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += shared[k] * a[k * n + row];
    y[row] = sum;
}

__global__ void unrolled_and_centred(const float* a, const float* b, const float* mean, float* c, int n) {
    int row = blockIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 3) {  // expect: warning
        sum += (a[row * n + k] - mean[row]) * b[k * n + col];
        sum += (a[row * n + k + 1] - mean[row]) * b[(k + 1) * n + col];
        sum += (a[row * n + k + 2] - mean[row]) * b[(k + 2) * n + col];
    }
    c[row * n + col] = sum;
}
