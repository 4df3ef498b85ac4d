#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "fixers/safety/rewrite.h"
#include "fixers/waiting/progress.h"

namespace gpucheck::fixers {

/// Takes one read of a number out of most iterations of its loop: it feeds a running sum, a list or a meter, or is
/// needed only now and then. The statements of `progress` count as rare, and the caller has to make them so.
std::optional<Rewrite> defer_read(const facts::Facts& facts, ir::Node read, const Progress& progress);

}  // namespace gpucheck::fixers
