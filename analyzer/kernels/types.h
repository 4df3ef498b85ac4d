#pragma once

#include <cstdint>
#include <unordered_map>

#include "analyzer/facts/facts.h"
#include "analyzer/library/device_code.h"

namespace gpucheck::facts {

/// The precision in which an expression of device code is computed.
enum class Precision : std::uint8_t {
    Unknown,
    Integer,
    Float,
    Generic,   ///< A template's parameter, which is most often `float`.
    Double,    ///< Because of the data.
    Constant,  ///< Double, from literals and integers alone.
    Promoted,  ///< Double, from a float and such a constant.
};

constexpr bool is_single(Precision precision) {
    return precision == Precision::Float || precision == Precision::Generic;
}

/// Whether a function runs on the GPU: `__global__`, `__device__` or Numba's `@cuda.jit`.
bool is_device_code(const Facts& facts, ir::Node function);
/// Whether the host launches it. A Triton function counts unless only other kernels call it.
bool is_kernel(const Facts& facts, ir::Node function);

library::Intrinsic intrinsic_of(ir::Node call);

/// The declared types within one function of device code.
class DeviceTypes {
public:
    DeviceTypes(const Facts& facts, ir::Node function);

    /// The parameter or assignment that introduces a name, here or at the top of the file.
    ir::Node declaration(ir::Symbol name) const;
    /// The Type of a variable, field or cast, or of the array or pointer that an element comes from.
    ir::Node type_of(ir::Node expression) const { return type_of(expression, 0); }
    /// The size of one element of a Type. A word, where it cannot be seen.
    std::int64_t element_bytes(ir::Node type) const { return element_bytes(type, 0); }
    Precision precision_of(ir::Node expression) const;
    /// Of the elements of a Type.
    static Precision precision_of_type(ir::Node type);

private:
    ir::Node type_of(ir::Node expression, int depth) const;
    std::int64_t element_bytes(ir::Node type, int depth) const;
    ir::Node class_of(ir::Node type) const;
    Precision compute(ir::Node expression) const;
    Precision precision_of_call(ir::Node call) const;
    Precision precision_of_variable(ir::Node variable) const;

    const Facts* facts_;
    ir::Node function_;
    std::unordered_map<ir::Symbol, ir::Node> declarations_;
    mutable std::unordered_map<std::uint32_t, Precision> known_;
};

}  // namespace gpucheck::facts
