#pragma once

#include <optional>

#include "analyzer/compiled/compiled.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Makes a changing value an input of the graph: a buffer for a module's counter, a tensor for a learning rate, and
/// dynamic shapes for inputs that vary.
std::optional<findings::Fix> unpin(const facts::Facts& facts, const compiled::Recompile& found);

/// Takes `tl.constexpr` off a kernel's parameter that only enters offsets, masks and loop bounds.
std::optional<findings::Fix> pass_at_run_time(const facts::Facts& facts, ir::Node parameter);

}  // namespace gpucheck::fixers
