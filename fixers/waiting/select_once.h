#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Finds the positions of a mask once, for all the selections by it and the tests of whether it picks anything. Where
/// a loop makes one such mask for each class or expert, finds those of all of them before the loop.
std::optional<findings::Fix> select_once(const facts::Facts& facts, ir::Node read);

}  // namespace gpucheck::fixers
