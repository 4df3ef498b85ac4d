__global__ void direct(const float* x, const float* w, float* y, int C, int H, int W, int K, int F, int OH, int OW, int s, int p) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int n = i / (F * OH * OW), rest = i - n * (F * OH * OW);
    int f = rest / (OH * OW), oh = rest / OW % OH, ow = rest % OW;
    float sum = 0;
    for (int c = 0; c < C; ++c)  // expect: warning
        for (int a = 0; a < K; ++a)
            for (int b = 0; b < K; ++b) {
                int h = oh * s - p + a, v = ow * s - p + b;
                float in = h >= 0 && h < H && v >= 0 && v < W ? x[((n * C + c) * H + h) * W + v] : 0.0f;
                sum = fmaf(in, w[((f * C + c) * K + a) * K + b], sum);
            }
    y[i] = sum;
}

__global__ void transposed(const float* x, const float* w, float* y, int C, int L, int K, int F, int s) {
    int at = blockIdx.x * blockDim.x + threadIdx.x, f = blockIdx.y;
    float sum = 0;
    for (int k = 0; k < K; ++k) {  // expect: warning
        if ((at - k) % s != 0) continue;
        for (int c = 0; c < C; ++c) sum += x[c * L + (at - k) / s] * w[(c * F + f) * K + k];
    }
    y[f * L * s + at] = sum;
}

__global__ void scattered(const float* x, const float* w, float* y, int L, int K, int F, int s, int OL) {
    int at = blockIdx.x * blockDim.x + threadIdx.x, c = blockIdx.y;
    float in = x[c * L + at];
    for (int f = 0; f < F; ++f)  // expect: warning
        for (int k = 0; k < K; ++k) atomicAdd(&y[f * OL + at * s + k], in * w[(c * F + f) * K + k]);
}

__global__ void one_loop(const float* x, const float* w, float* y, int C, int L, int K) {
    int at = blockIdx.x * blockDim.x + threadIdx.x, f = blockIdx.y;
    float sum = 0;
    for (int j = 0; j < C * K; ++j) sum += x[j / K * L + at + j % K] * w[f * C * K + j];  // expect: warning
    y[f * L + at] = sum;
}

__global__ void written_taps(const float* x, const float* w, float* y, int C, int L) {
    int at = blockIdx.x * blockDim.x + threadIdx.x, f = blockIdx.y;
    float sum = 0;
    for (int c = 0; c < C; ++c) {  // expect: warning
        const float *in = x + c * L + at, *taps = w + (f * C + c) * 3;
        sum += in[0] * taps[0] + in[1] * taps[1] + in[2] * taps[2];
    }
    y[f * L + at] = sum;
}
