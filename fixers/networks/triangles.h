#pragma once

#include <cstdint>

#include "analyzer/facts/facts.h"

namespace gpucheck::fixers {

/// Where a mask is not zero, in its last two axes, counted from their first row and column.
enum class Triangle : std::uint8_t {
    None,
    Lower,  ///< On and below the diagonal.
    Upper,  ///< Above it.
};

/// Follows a mask through slices from the start, casts, comparisons, variables and the buffers of its class.
Triangle triangle_of(const facts::Facts& facts, ir::Node mask);

}  // namespace gpucheck::fixers
