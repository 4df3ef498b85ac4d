#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Replaces an `if` or a conditional expression that tests a tensor by `torch.where`.
std::optional<findings::Fix> merge_arms(const facts::Facts& facts, ir::Node branch);

}  // namespace gpucheck::fixers
