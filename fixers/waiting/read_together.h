#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Reads the numbers of adjacent assignments, or of one statement, with one `.tolist()`.
std::optional<findings::Fix> read_together(const facts::Facts& facts, ir::Node read);

}  // namespace gpucheck::fixers
