#include "analyzer/library/tracing.h"

#include <algorithm>
#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "analyzer/library/words.h"

namespace gpucheck::library {
namespace {

/// Null stands for a name that is traced although its module's `*` is not.
const std::unordered_map<std::string, const Untraced*>& untraced_by_name() {
    static const auto index = [] {
        std::unordered_map<std::string, const Untraced*> all;
        for (const Untraced& row : untraced_rows()) {
            for (const std::string_view name : split_words(row.names)) {
                if (row.owners.empty()) all.emplace(name, &row);
                for (const std::string_view owner : split_words(row.owners))
                    all.emplace(std::string(owner).append(".").append(name), &row);
            }
        }
        for (const std::string_view name : split_words(traced_numpy()))
            all.emplace(std::string("numpy.").append(name), nullptr);
        return all;
    }();
    return index;
}

}  // namespace

std::span<const SwitchName> switch_names() {
    static constexpr auto rows = std::to_array<SwitchName>({
        {Switch::Scalars, "capture_scalar_outputs", false, "TORCHDYNAMO_CAPTURE_SCALAR_OUTPUTS"},
        {Switch::Shapes, "capture_dynamic_output_shape_ops", false, "TORCHDYNAMO_CAPTURE_DYNAMIC_OUTPUT_SHAPE_OPS"},
        {Switch::Autograd, "trace_autograd_ops"},
        {Switch::Recurrent, "allow_rnn"},
        {Switch::ReorderedOutput, "reorderable_logging_functions"},
        {Switch::IgnoredOutput, "ignore_logging_functions"},
        {Switch::IgnoredOutput, "ignore_logger_methods"},
        {Switch::ModuleIntegers, "allow_unspec_int_on_nn_module"},
        {Switch::NoNumpy, "trace_numpy", true},
        {Switch::PlainAsserts, "rewrite_assert_with_torch_assert", true},
    });
    return rows;
}

std::string_view name_of(Switch which) {
    const auto found = std::ranges::find(switch_names(), which, &SwitchName::which);
    return found == switch_names().end() ? std::string_view() : found->name;
}

std::span<const Untraced> untraced_rows() {
    using O = Obstacle;
    static constexpr auto rows = std::to_array<Untraced>({
        {"Tensor ?", "item tolist", O::Scalar, When::Always, Switch::Scalars},
        {"", "float int bool", O::Scalar, When::OfData, Switch::Scalars},
        {"math", "sqrt isnan isinf isfinite", O::Scalar, When::OfTensor},
        {"math", "*", O::Scalar, When::OfTensor, Switch::Scalars},
        {"", "range", O::Scalar, When::OfTensor},
        {"torch Tensor", "equal allclose is_nonzero", O::Scalar},
        {"", "any all sorted", O::Branch, When::OfTensor},
        {"torch Tensor", "nonzero argwhere unique unique_consecutive bincount masked_select", O::Shape, When::Always,
         Switch::Shapes},
        {"torch", "where", O::Shape, When::OneOperand, Switch::Shapes},
        {"torch Tensor", "repeat_interleave", O::Shape, When::TensorCount, Switch::Shapes},
        {"numpy", "unique nonzero argwhere flatnonzero", O::Shape, When::OfData, Switch::Shapes},
        {"torch.linalg", "lstsq", O::Shape},
        {"torch.nn.functional", "ctc_loss", O::Shape},
        {"torch.nn.utils.rnn", "pack_padded_sequence", O::Shape},
        {"torch.nn.functional", "one_hot", O::Classes, When::NoClasses},
        {"", "print", O::Output, When::Always, Switch::ReorderedOutput},
        {"warnings", "warn", O::Output, When::Always, Switch::ReorderedOutput},
        {"logging logging.Logger", "debug info warning error critical exception log", O::Output, When::Always,
         Switch::IgnoredOutput},
        {"sys.stdout sys.stderr", "write flush", O::Output},
        {"wandb", "log", O::Output},
        {"?", "add_scalar add_scalars add_histogram", O::Output},
        {"time", "time perf_counter monotonic time_ns perf_counter_ns monotonic_ns process_time", O::Clock},
        {"datetime.datetime", "now", O::Clock},
        {"random", "random gauss choice choices sample shuffle betavariate", O::Random},
        {"numpy.random", "rand randn random random_sample uniform normal randint choice", O::Random, When::GivesNumber,
         Switch::Scalars},
        {"numpy.random", "*", O::Random},
        {"copy", "copy deepcopy", O::Copy, When::OfTensor},
        {"Tensor ?", "backward", O::Autograd, When::Always, Switch::Autograd},
        {"torch.autograd", "grad", O::Autograd, When::Always, Switch::Autograd},
        {"torch.nn", "LSTM GRU RNN", O::Recurrent, When::Run, Switch::Recurrent},
        {"torch.nn", "Parameter Linear Conv1d Conv2d Conv3d Embedding LayerNorm", O::Weights, When::Made},
        {"Tensor", "requires_grad_", O::Weights},
        {"Scheduler", "step"},
        {"torch", "cov corrcoef manual_seed Generator save load"},
        {"Tensor", "to_sparse retain_grad"},
        {"torch.autograd", "Variable"},
        {"torch.cuda", "memory_allocated max_memory_allocated"},
        {"", "open"},
        {"", "str", O::Host, When::OfTensor},
        {"time", "sleep"},
        {"gc", "collect"},
        {"os.path", "exists"},
        {"uuid", "uuid4"},
        {"json", "dumps dump"},
        {"numpy scipy sklearn cv2 networkx pandas librosa matplotlib PIL", "*"},
    });
    return rows;
}

std::string_view traced_numpy() {
    return "abs absolute add all allclose amax amin angle any append arange arccos arccosh arcsin arcsinh arctan "
           "arctan2 arctanh argmax argmin argsort around array array_equal array_split asarray ascontiguousarray "
           "atleast_1d atleast_2d atleast_3d average bartlett bincount bitwise_and bitwise_not bitwise_or bitwise_xor "
           "blackman bool_ broadcast_arrays broadcast_shapes broadcast_to cbrt ceil choose clip column_stack complex64 "
           "complex128 concatenate conj conjugate convolve copy copysign corrcoef correlate cos cosh count_nonzero cov "
           "cross cumprod cumsum deg2rad degrees diag diag_indices diagflat diagonal diff divide divmod dot dstack "
           "dtype einsum empty empty_like equal exp exp2 expand_dims expm1 eye fabs fft fill_diagonal finfo fix flip "
           "fliplr flipud float16 float32 float64 float_power floor floor_divide fmax fmin fmod full full_like gcd "
           "geomspace gradient greater greater_equal hamming hanning heaviside histogram histogram2d hsplit hstack "
           "hypot identity iinfo imag indices inner int8 int16 int32 int64 invert isclose isfinite isinf isnan "
           "isscalar kaiser kron lcm less less_equal linalg linspace log log10 log1p log2 logaddexp logical_and "
           "logical_not logical_or logical_xor logspace matmul max maximum mean median meshgrid min minimum mod "
           "moveaxis multiply nan_to_num ndim negative not_equal ones ones_like outer pad percentile power prod ptp "
           "put_along_axis quantile rad2deg radians ravel real reciprocal remainder repeat reshape resize rint roll "
           "rot90 round searchsorted shape sign sin sinc sinh size sort split sqrt square squeeze stack std subtract "
           "sum swapaxes take take_along_axis tan tanh tensordot tile trace transpose tri tril tril_indices triu "
           "triu_indices true_divide trunc uint8 vander var vdot vsplit vstack where zeros zeros_like";
}

const Untraced* find_untraced(ir::Symbol api) {
    const auto& rows = untraced_by_name();
    for (std::string name(api.str()); !name.empty();) {
        if (const auto found = rows.find(name); found != rows.end()) return found->second;
        const std::size_t dot = name.rfind('.');
        name.erase(dot == std::string::npos ? 0 : dot);
        if (const auto found = rows.find(name + ".*"); found != rows.end()) return found->second;
    }
    return nullptr;
}

}  // namespace gpucheck::library
