#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Has `gpu_batching.batched` run the model calls of a loop's or comprehension's iterations together. An inner loop,
/// if there is one, is batched as well, or else instead. `is_inner_short` leaves it alone if the outer one can be.
std::optional<findings::Fix> batch_items(const facts::Facts& facts, ir::Node loop, ir::Node inner = {},
                                         bool is_inner_short = false);

/// Whether a call leads to a loop that has been batched so.
bool runs_batched(const facts::Facts& facts, ir::Node call);

/// Whether a node is among what such a loop's items run.
bool is_run_by_batched(const facts::Facts& facts, ir::Node node);

}  // namespace gpucheck::fixers
