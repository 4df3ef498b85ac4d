#pragma once

#include <cstdint>
#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Moves `name = call(...)` out of its loop.
std::optional<findings::Fix> compute_before_loop(const facts::Facts& facts, ir::Node call, ir::Node loop);

/// Replaces a call with the variable that holds the result of an earlier one.
std::optional<findings::Fix> reuse_result(const facts::Facts& facts, ir::Node first, ir::Node second);

/// A sort of which the first `count` along its axis are kept.
struct PartialSort {
    ir::Node call;
    ir::Node operand;
    ir::Node count;
    std::int64_t axis = -1;
    bool is_descending = false;
    bool is_same_axis = false;  ///< It is proven that the slice is along the sort's axis.
};

std::optional<findings::Fix> use_top_k(const facts::Facts& facts, const PartialSort& sort);

}  // namespace gpucheck::fixers
