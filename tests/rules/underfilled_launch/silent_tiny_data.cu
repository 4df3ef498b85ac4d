#include <vector>

__global__ void scan(float* values, int count) {
    for (int i = 1; i < count; ++i) values[i] += values[i - 1];
}

void run(float* values, int count) { scan<<<1, 1>>>(values, count); }

void check_short_lists(float* values) {
    std::vector<float> expected = {1, 3, 6};
    run(values, expected.size());
    run(values, 8);  // twin: 8 => 1 << 20
}
