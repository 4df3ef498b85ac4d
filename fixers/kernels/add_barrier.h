#pragma once

#include <optional>

#include "analyzer/findings/finding.h"
#include "analyzer/kernels/races.h"

namespace gpucheck::fixers {

/// Puts a barrier between the two accesses of a race.
std::optional<findings::Fix> add_barrier(const facts::Kernel& kernel, const facts::Race& race);

}  // namespace gpucheck::fixers
