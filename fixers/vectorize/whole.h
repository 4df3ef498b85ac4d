#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Replaces a loop statement or a comprehension, and all that is in it, with tensor operations.
std::optional<findings::Fix> replace_whole_loop(const facts::Facts& facts, ir::Node loop);

/// The same for a loop that stores through indices, on the assumption that those do not repeat.
std::optional<findings::Fix> replace_by_scatter(const facts::Facts& facts, ir::Node loop);

}  // namespace gpucheck::fixers
