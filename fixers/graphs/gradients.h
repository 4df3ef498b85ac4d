#pragma once

#include "fixers/graphs/obstacles.h"

// What a program does with its gradients that a replay could get wrong.
namespace gpucheck::fixers::graphs {

/// The Python of a backward pass may run on another thread, where the helper does not see what it reads.
Obstacle in_backward_functions(const facts::Facts& facts);

/// Whether some code may keep a `.grad` itself, and not what is computed from it. The next replay would overwrite it.
bool may_keep_gradients(const facts::Facts& facts, ir::Node step);

/// A replayed forward pass can be differentiated once, from its results to its arguments and weights.
bool is_differentiated_plainly(const facts::Facts& facts, ir::Node step);

}  // namespace gpucheck::fixers::graphs
