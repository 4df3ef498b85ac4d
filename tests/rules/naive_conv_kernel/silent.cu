__global__ void depthwise(const float* x, const float* w, float* y, int C, int H, int W, int K) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, plane = i / (H * W), h = i / W % H, v = i % W;
    int c = plane % C;  // twin: plane % C => blockIdx.y
    float sum = 0;
    for (int a = 0; a < K; ++a)
        for (int b = 0; b < K; ++b) sum += x[(plane * H + h + a) * W + v + b] * w[(c * K + a) * K + b];
    y[i] = sum;
}

__global__ void multiplied(const float* x, const float* w, float* y, int each, int H, int W, int K) {
    int v = threadIdx.x, h = blockIdx.x, f = blockIdx.y, c = f / each;
    float sum = 0;
    for (int a = 0; a < K; ++a)
        for (int b = 0; b < K; ++b) sum += x[(c * H + h + a) * W + v + b] * w[(f * K + a) * K + b];
    y[(f * H + h) * W + v] = sum;
}

__global__ void colours(const float* x, const float* w, float* y, int C, int L, int K) {
    int at = blockIdx.x * blockDim.x + threadIdx.x, f = blockIdx.y;
    float sum = 0;
    for (int c = 0; c < C; ++c)
        for (int k = 0; k < K; ++k) sum += x[c * L + at + k] * w[(f * C + c) * K + k];
    y[f * L + at] = sum;
}

void run(const float* x, const float* w, float* y, int L, int K) { colours<<<dim3(8, 64), 256>>>(x, w, y, 3, L, K); }  // twin: y, 3, => y, 64,

__global__ void product_in_tiles(const float* a, const float* b, float* c, int n) {
    int row = blockIdx.y, col = threadIdx.x;
    float sum = 0;
    for (int t = 0; t < n; t += 16)
        for (int k = 0; k < 16; ++k) sum += a[row * n + t + k] * b[(t + k) * n + col];
    c[row * n + col] = sum;
}
