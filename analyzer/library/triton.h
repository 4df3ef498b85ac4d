#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpucheck::library {

/// What a function of `triton` or `triton.language`, or a method of one of its values, does.
enum class TritonOp : std::uint8_t {
    None,
    ProgramId,
    ProgramCount,
    Arange,
    Filled,  ///< A block of the shape that its first argument gives.
    Load,
    Store,
    Atomic,
    BlockPointer,
    Advance,
    Same,     ///< Gives its first argument: a hint to the compiler.
    Convert,  ///< Gives it as another type.
    ExpandDims,
    Transpose,
    Sum,
    Max,
    Min,
    Reduce,  ///< Any other reduction.
    Maximum,
    Minimum,
    Where,
    Dot,
    MultiplyAdd,
    Abs,
    Exp,
    Math,  ///< Any other function of floating-point numbers, element by element.
    CeilDivide,
    NextPowerOf2,
    Check,  ///< An assertion or a print, which gives nothing.
};

/// By the last part of its name.
TritonOp triton_op(std::string_view name);

/// A name that Triton 3 does not have, though it is often written.
struct Invention {
    bool is_in_libdevice = false;  ///< Under the same name.
    bool was_in_triton_2 = false;
    std::string_view instead;  ///< What to write, if it is not.
};

/// By its full name, such as `triton.language.tanh`.
std::optional<Invention> find_invention(std::string_view name);

}  // namespace gpucheck::library
