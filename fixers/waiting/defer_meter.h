#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "fixers/waiting/progress.h"
#include "fixers/waiting/scalar_read.h"

namespace gpucheck::fixers {

/// Gives a meter's `update` a tensor in place of a number, and reads the meter's fields through `float`. The meter's
/// class stays as it is.
std::optional<Rewrite> defer_meter(const facts::Facts& facts, const ScalarRead& read, const Progress& progress);

}  // namespace gpucheck::fixers
