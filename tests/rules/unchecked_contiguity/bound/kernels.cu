#include <torch/extension.h>

__global__ void first_column(const float* x, float* y, int width) { y[threadIdx.x] = x[threadIdx.x * width]; }

static void launch(const float* x, float* y, int width) { first_column<<<1, 256>>>(x, y, width); }

torch::Tensor unchecked(const torch::Tensor& x) {
    auto y = torch::empty({256}, x.options());
    launch(x.data_ptr<float>(), y.data_ptr<float>(), x.size(1));  // expect: warning
    return y;
}

torch::Tensor checked_in_python(const torch::Tensor& x) {
    auto y = torch::empty({256}, x.options());
    launch(x.data_ptr<float>(), y.data_ptr<float>(), x.size(1));
    return y;
}

torch::Tensor checked_by_macro(const torch::Tensor& x) {
    CHECK_INPUT(x);
    auto y = torch::empty({256}, x.options());
    launch(x.data_ptr<float>(), y.data_ptr<float>(), x.size(1));
    return y;
}

torch::Tensor called_behind_a_switch(const torch::Tensor& x) {
    auto y = torch::empty({256}, x.options());
    launch(x.data_ptr<float>(), y.data_ptr<float>(), x.size(1));
    return y;
}

torch::Tensor checked_by_alias(const std::optional<torch::Tensor>& x) {
    const torch::Tensor& given = x.value();
    TORCH_CHECK(given.is_contiguous());  // twin: is_contiguous => is_cuda
    auto y = torch::empty({256}, given.options());
    launch(x.value().data_ptr<float>(), y.data_ptr<float>(), given.size(1));
    return y;
}
