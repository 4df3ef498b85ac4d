#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Puts `gpu_batching.fast_decoder` in the place of the model that a decoding loop calls.
std::optional<findings::Fix> decode_faster(const facts::Facts& facts, ir::Node call, ir::Node loop);

}  // namespace gpucheck::fixers
