// NumPy. A function listed by name has a PyTorch equivalent; the rest count as host-only work.

#include "analyzer/library/tables/tables.h"

namespace gpucheck::library {

std::span<const Api> numpy_table() {
    static constexpr auto rows = std::to_array<Api>({
        {"numpy", "pi e inf nan", R::Number, {}, T::Property},
        {"numpy", "newaxis", R::Nothing, {}, T::Property},
        {"numpy", "zeros ones empty full", R::Array, {}, {T::Factory, T::Reshape}},
        {"numpy", "eye identity arange linspace zeros_like ones_like empty_like full_like", R::Array, {}, T::Factory},
        {"numpy",
         "deg2rad rad2deg radians degrees hypot "
         "abs absolute sign exp expm1 log log2 log10 log1p sqrt square sin cos tan arcsin arccos arctan arctan2 sinh "
         "cosh tanh floor ceil round power maximum minimum clip where isnan isinf isfinite nan_to_num add subtract "
         "multiply divide logical_and logical_or logical_not",
         R::Array,
         {},
         T::Elementwise},
        {"numpy Array", "sum mean std var prod max min argmax argmin any all", R::Array, {}, T::Reduce},
        {"numpy", "amax amin median percentile quantile count_nonzero linalg.norm", R::Array, {}, T::Reduce},
        {"numpy", "dot matmul einsum inner", R::Array, {}, T::Product},
        {"numpy", "concatenate vstack hstack append", R::Array, {}, T::Join},
        {"numpy", "stack", R::Array, {}, {T::Join, T::Stack}},
        {"numpy",
         "array asarray ascontiguousarray ndarray copy reshape transpose squeeze expand_dims ravel moveaxis swapaxes "
         "flip fliplr flipud roll rot90 tile repeat pad sort argsort argpartition partition cumsum cumprod diff unique "
         "bincount histogram searchsorted nonzero argwhere take take_along_axis tril triu diag trace outer cross "
         "meshgrid gradient convolve cov corrcoef isin allclose array_equal fill_diagonal float32 float64 int32 int64 "
         "uint8",
         R::Array},
        {"numpy.linalg numpy.fft", "*", R::Array},
        {"numpy", "array_split split", R::Pieces},
        {"numpy", "save savez savez_compressed savetxt", R::Nothing, {E::Output, E::HostOnly}},
        {"numpy", "load loadtxt fromfile memmap genfromtxt", R::Array, {E::HostOnly, E::Decode}},
        {"numpy.random", "default_rng RandomState Generator", R::Object, {}, {}, {}, {}, "numpy.random"},
        {"numpy.random", "seed", R::Nothing},
        {"numpy.random", "shuffle", R::Nothing, E::Random, T::InPlace},
        {"numpy.random", "*", R::Array, E::Random},
        {"numpy", "*", R::Array, E::HostOnly},
        {"Array", "shape", R::Shape, {}, T::Property},
        {"Array", "size ndim nbytes itemsize", R::Integer, {}, T::Property},
        {"Array", "dtype", R::DType, {}, T::Property},
        {"Array", "T flat real imag", R::Array, {}, {T::Property, T::View}},
        {"Array", "item", R::Number},
        {"Array", "tolist", R::HostData},
        {"Array", "fill sort", R::Nothing, {}, T::InPlace},
        {"Array",
         "astype copy reshape transpose squeeze flatten ravel swapaxes clip round dot cumsum argsort repeat view "
         "nonzero",
         R::Array},
    });
    return rows;
}

}  // namespace gpucheck::library
