#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Calls libdevice for a function that `triton.language` lacks.
std::optional<findings::Fix> call_libdevice(const facts::Facts& facts, ir::Node function);

/// Makes a tuple of a grid that is an integer.
std::optional<findings::Fix> wrap_grid(const facts::Facts& facts, ir::Node size);

}  // namespace gpucheck::fixers
