#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

// Rewrites that keep the data from deciding a shape.
namespace gpucheck::fixers {

/// Replaces `x[mask]` by arithmetic on the whole of `x`, where it is summed, averaged, scored or stored back.
std::optional<findings::Fix> mask_instead_of_selecting(const facts::Facts& facts, ir::Node selection);

/// Gives `one_hot` the width of the tensor that its result meets, or that its labels were picked from.
std::optional<findings::Fix> pass_class_count(const facts::Facts& facts, ir::Node call);

/// Removes `if mask.any():` from around work that does nothing for an empty mask.
std::optional<findings::Fix> remove_emptiness_test(const facts::Facts& facts, ir::Node branch);

}  // namespace gpucheck::fixers
