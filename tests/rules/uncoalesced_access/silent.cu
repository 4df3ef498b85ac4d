struct Point { float x, y, z; };

__global__ void split(const float* in, float* out, int h, int w, int stride) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int x = i % w, y = (i / w) % h, plane = i / (w * h);
    out[i] = in[(plane * h + y * stride) * w + x * stride];
}

__global__ void pixels(const unsigned char* in, float* out, int w, int channels) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    out[x] = in[(blockIdx.y * w + x) * channels] + in[x * 3 + 1];
}

__global__ void gathers(const float* table, const int* ids, float* out, int n) {
    out[threadIdx.x] = table[ids[threadIdx.x] * n] + table[blockIdx.x * n];  // twin: ids[threadIdx.x] * n => threadIdx.x * n + blockIdx.x
}

__global__ void warp_per_row(const float* a, float* sums, int n) {
    int id = blockIdx.x * blockDim.x + threadIdx.x, row = id >> 5, lane = id & 31;
    float sum = 0;
    for (int k = lane; k < n; k += 32) sum += a[row * n + k];  // twin: row * n + k => k * n + row
    if (lane == 0) sums[id * n] = sum;
}

__global__ void small_items(Point* p, float* raw) {
    p[threadIdx.x].x = reinterpret_cast<float4*>(raw + threadIdx.x * 4)->x + reinterpret_cast<float4*>(raw)[threadIdx.x].y;
}

__global__ void short_rows(float* points, int dim) { points[threadIdx.x * dim] = 0; }

void launch(float* points) { short_rows<<<1, 256>>>(points, 3); }  // twin: points, 3 => points, 512
