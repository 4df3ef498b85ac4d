#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Moves the transformers model that a call makes to the GPU, with its inputs. Its outputs come back to the host.
std::optional<findings::Fix> move_to_gpu(const facts::Facts& facts, ir::Node maker);

/// Puts CUDA first in a conditional expression that chooses among other devices.
std::optional<findings::Fix> prefer_cuda(const facts::Facts& facts, ir::Node choice);

/// Gives an ONNX Runtime session its providers.
std::optional<findings::Fix> add_gpu_provider(const facts::Facts& facts, ir::Node session);

}  // namespace gpucheck::fixers
