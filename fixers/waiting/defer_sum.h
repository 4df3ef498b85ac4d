#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "fixers/waiting/progress.h"
#include "fixers/waiting/scalar_read.h"

namespace gpucheck::fixers {

/// Keeps the running sum that a read feeds on the device, in int64 or float64, and reads it after the loop.
std::optional<Rewrite> defer_sum(const facts::Facts& facts, const ScalarRead& read, const Progress& progress);

}  // namespace gpucheck::fixers
