#pragma once

#include "analyzer/facts/facts.h"

namespace gpucheck::fixers {

/// Whether the module that a call makes starts with linear layers on its input, and then treats each entry of a further
/// first axis as it would treat the whole. It has no other weights, and no state.
bool takes_leading_axis(const facts::Facts& facts, ir::Node maker);

}  // namespace gpucheck::fixers
