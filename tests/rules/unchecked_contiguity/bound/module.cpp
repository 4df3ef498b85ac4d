#include <torch/extension.h>

torch::Tensor unchecked(const torch::Tensor& x);
torch::Tensor checked_in_python(const torch::Tensor& x);

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("plain", &unchecked);
    m.def("careful", &checked_in_python, "Takes contiguous tensors");
}
