__device__ float block_sum(float value, float* part) {
    part[threadIdx.x] = value;  // expect: error
    __syncthreads();
    for (int s = blockDim.x / 2; s > 0; s /= 2) {
        if (threadIdx.x < s) part[threadIdx.x] += part[threadIdx.x + s];
        __syncthreads();
    }
    return part[0];
}

__global__ void two_sums(float* x) {
    extern __shared__ float part[];
    float mean = block_sum(x[threadIdx.x], part) / blockDim.x;
    float centred = x[threadIdx.x] - mean;
    x[threadIdx.x] = centred * rsqrtf(block_sum(centred * centred, part));
}

__global__ void next_row(float* x, int rows) {
    __shared__ float pivot;
    for (int row = 0; row < rows; ++row) {
        if (threadIdx.x == 0) pivot = x[row * 256];  // expect: error
        __syncthreads();
        x[row * 256 + threadIdx.x] /= pivot;
    }
}

__global__ void total(const float* x, float* out) {
    __shared__ float sum;
    if (threadIdx.x == 0) sum = 0;
    __syncthreads();
    atomicAdd(&sum, x[threadIdx.x]);
    if (threadIdx.x == 0) out[0] = sum;  // expect: error
}

__global__ void inside_test(float* x, int n) {
    __shared__ float tile[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        tile[threadIdx.x] = x[i];
        __syncthreads();  // expect: error
        x[i] = __shfl_down_sync(0xffffffff, tile[255 - threadIdx.x], 1);  // expect: error
    }
}
