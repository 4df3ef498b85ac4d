#pragma once

#include <cstdint>
#include <string_view>

namespace gpucheck::library {

/// What an operation computes, for patterns that span several of them.
enum class Algebra : std::uint8_t {
    Other,
    Sum,
    Sort,
    Similarity,    ///< Of two vectors, as one number.
    Extreme,       ///< The larger or smaller of two values.
    ScaleOrMask,   ///< Of its first operand, in the same shape.
    SameValues,    ///< In another dtype or layout.
    MatrixVector,  ///< A BLAS product.
    ColumnOrder,   ///< Lays an array out by columns.
    Swap,          ///< Exchanges its two arguments.
    Free,          ///< Gives host memory back.
};

/// By the last part of an API's name.
Algebra algebra_of(std::string_view name);

}  // namespace gpucheck::library
