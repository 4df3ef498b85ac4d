#pragma once

#include <optional>
#include <vector>

#include "analyzer/findings/finding.h"
#include "analyzer/kernels/host/deliveries.h"

namespace gpucheck::fixers {

/// Makes some of the tensors that a launch is handed contiguous.
std::optional<findings::Fix> make_contiguous(const facts::Facts& facts, const std::vector<facts::Handover>& copied,
                                             const std::vector<facts::Handover>& all);

/// Removes the `contiguous()` of a transposed view.
std::optional<findings::Fix> drop_copy(const facts::Facts& facts, ir::Node copy, ir::Node transpose);

/// Turns `zeros` and its kin into `empty`.
std::optional<findings::Fix> skip_zeroing(const facts::Facts& facts, ir::Node factory, ir::Node kernel);

}  // namespace gpucheck::fixers
