#include <torch/extension.h>

torch::Tensor unchecked(const torch::Tensor& x);
torch::Tensor checked_by_macro(const torch::Tensor& x);
torch::Tensor checked_by_alias(const std::optional<torch::Tensor>& x);
torch::Tensor called_behind_a_switch(const torch::Tensor& x);
torch::Tensor checked_in_python(const torch::Tensor& x);

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("plain", &unchecked);
    m.def("macro", &checked_by_macro);  // twin: checked_by_macro => called_behind_a_switch
    m.def("alias", &checked_by_alias);
    m.def("careful", &checked_in_python, "Takes contiguous tensors");
}
