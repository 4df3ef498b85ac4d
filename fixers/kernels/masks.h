#pragma once

#include <optional>
#include <vector>

#include "analyzer/findings/finding.h"
#include "analyzer/kernels/tails.h"

namespace gpucheck::fixers {

/// Masks each of a kernel's open tails.
std::optional<findings::Fix> add_masks(const facts::Kernel& kernel, facts::Launched& launched,
                                       const std::vector<facts::Tail>& tails);

/// Makes each stale mask follow its loop.
std::optional<findings::Fix> advance_masks(const facts::Kernel& kernel, const std::vector<facts::Tail>& tails);

/// Fills a load with what its reduction ignores.
std::optional<findings::Fix> fill_neutrally(const facts::Kernel& kernel, const facts::Spill& spill);

}  // namespace gpucheck::fixers
