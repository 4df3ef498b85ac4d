#include <torch/extension.h>

template <typename T>
__global__ void negate(T* x, int n) { x[blockIdx.x * blockDim.x + threadIdx.x] *= -1; }

void twice_negated(torch::Tensor x) {
    negate<<<8, 256>>>(x.data_ptr<float>(), 2048);  // expect: note
    negate<<<8, 256, 0, 0>>>(x.data_ptr<float>(), 2048);
}

static void launch(float* x, int n) { negate<<<n / 256, 256, 0>>>(x, n); }  // expect: note

void through_helper(torch::Tensor x) {
    float* start = x.data_ptr<float>();
    launch(start + 256, 1024);
}

void dispatched(torch::Tensor x) {
    AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "negate", [&] {
        negate<scalar_t><<<8, 256, 0, nullptr>>>(x.data_ptr<scalar_t>(), 2048);  // expect: note
    });
}
