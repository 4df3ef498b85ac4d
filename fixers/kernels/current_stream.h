#pragma once

#include <optional>
#include <vector>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Passes PyTorch's current stream to the launches of one function.
std::optional<findings::Fix> use_current_stream(const facts::Facts& facts, const std::vector<ir::Node>& launches);

}  // namespace gpucheck::fixers
