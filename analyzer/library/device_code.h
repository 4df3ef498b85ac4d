#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "analyzer/library/api.h"

namespace gpucheck::library {

/// What a function that device code calls is, in CUDA C++ or in Numba.
enum class Intrinsic : std::uint8_t {
    None,
    Atomic,
    Barrier,   ///< Makes other threads' stores visible.
    Exchange,  ///< Reads other lanes' registers.
    Load,      ///< Reads through its pointer.
    Add,
    Multiply,
    MultiplyAdd,  ///< `a * b + c`
    Clamp,        ///< Gives one of its arguments.
    Convert,      ///< Gives its argument as another type.
    ThreadRank,
    Math,       ///< Computes in the widest type of its arguments.
    FloatMath,  ///< Takes and gives `float`.
};

/// By the last part of its name, which for Numba's atomics is `atomic`.
Intrinsic find_intrinsic(std::string_view name);

/// A number or vector type of device code.
struct DeviceType {
    DType element = DType::Unknown;
    std::int64_t bytes = 0;
};
std::optional<DeviceType> find_device_type(std::string_view name);

}  // namespace gpucheck::library
