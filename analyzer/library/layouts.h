#pragma once

#include <cstdint>
#include <string_view>

namespace gpucheck::library {

/// What a tensor's method or attribute, or a function of `torch`, does with the order of its elements in memory.
enum class LayoutOp : std::uint8_t {
    None,
    Keeps,       ///< May give the same memory, with the same strides.
    Compacts,    ///< `contiguous`
    Checks,      ///< Looks at the strides, or raises if they do not fit.
    Transposes,  ///< Gives the axes in another order.
    Slices,      ///< Gives a part along the axis that its argument names.
    Repeats,     ///< Gives a stride of 0.
    Pointer,     ///< Gives the address of the first element.
    Accessor,    ///< Gives a kernel the address and the strides.
    Metadata,
    Like,  ///< Makes a new tensor of the same shape, and the same order of axes.
};

/// By the last part of its name.
LayoutOp layout_op(std::string_view name);

}  // namespace gpucheck::library
