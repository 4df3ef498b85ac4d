#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Makes one batch of the calls of one model in two assignments that follow each other.
std::optional<findings::Fix> pair_calls(const facts::Facts& facts, ir::Node first, ir::Node second);

}  // namespace gpucheck::fixers
