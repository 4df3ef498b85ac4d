__global__ void two_parts(float* x) {
    extern __shared__ float first[];
    float* second = first + blockDim.x;  // twin: first + blockDim.x => first
    first[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    second[threadIdx.x] = first[0] * x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = second[1];
}

__global__ void only_the_leader(float* x) {
    __shared__ float part[256];
    part[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    float first = part[0];
    part[threadIdx.x] = 1;
    if (threadIdx.x == 0) x[0] = first;  // twin: if (threadIdx.x == 0) x[0] => x[threadIdx.x]
}

__global__ void unknown_call(float* x) {
    __shared__ float part[256];
    part[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = part[0];
    meet();  // twin: meet(); =>
    part[threadIdx.x] = 1;
}

__global__ void uniform_tests(float* x, int rows, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (blockIdx.x < rows) __syncthreads();  // twin: blockIdx.x < rows => i < rows
    if (i / 32 < rows) x[i] = __shfl_down_sync(0xffffffff, x[i], 1);  // twin: i / 32 => i
    if (i >= n) return;
    __syncthreads();
}

__global__ void whole_blocks(float* x, int n) {
    if (blockIdx.x * blockDim.x + threadIdx.x < n) __syncthreads();
}

void run(float* x, int n) {
    assert(n % 256 == 0);  // twin: n % 256 == 0 => n > 0
    whole_blocks<<<(n + 255) / 256, 256>>>(x, n);
}

__global__ void written_back(float* x) {
    __shared__ float part[256];
    part[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    float first = part[0];
    part[0] = first;  // twin: = first => = first + 1
    x[threadIdx.x] = first;
}
