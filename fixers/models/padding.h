#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Pads a batch to its longest text. Samples keep their length, and their loaders cut each batch down.
std::optional<findings::Fix> pad_to_longest(const facts::Facts& facts, ir::Node tokenizing);

}  // namespace gpucheck::fixers
