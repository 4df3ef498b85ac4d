#pragma once

#include <optional>

#include "analyzer/compiled/compiled.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Makes a changing value an input of the graph: a buffer for a module's counter, a tensor for a learning rate, and
/// dynamic shapes for inputs that vary.
std::optional<findings::Fix> unpin(const facts::Facts& facts, const compiled::Recompile& found);

}  // namespace gpucheck::fixers
