#pragma once

#include <vector>

#include "fixers/safety/rewrite.h"

// Moves that change what autograd records, or in what precision.
namespace gpucheck::fixers {

/// A value loses its autograd history.
void drops_history(Rewrite& rewrite, ir::Node value);

/// Some code runs with autograd off.
void loses_autograd(Rewrite& rewrite, const std::vector<ir::Node>& code);

/// Several operations become one kernel, which has a first derivative and no other.
void uses_fused_kernel(Rewrite& rewrite);

/// Some code runs under autocast.
/// The code may be in any unit. The fix casts `restored` back.
void runs_under_autocast(Rewrite& rewrite, const facts::Facts& facts, const std::vector<ir::Node>& code,
                         ir::Node restored = {});

}  // namespace gpucheck::fixers
