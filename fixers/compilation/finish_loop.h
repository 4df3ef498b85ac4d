#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Replaces `if converged: break`, in a short counted loop, by a flag that keeps the loop's tensors as they are for the
/// iterations that are left.
std::optional<findings::Fix> finish_loop(const facts::Facts& facts, ir::Node branch);

}  // namespace gpucheck::fixers
