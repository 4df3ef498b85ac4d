#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Gives the transformers model that a call makes weights in half precision. What it returns goes back to float32.
std::optional<findings::Fix> halve_weights(const facts::Facts& facts, ir::Node maker);

/// The same for a diffusion pipeline or a sentence encoder, where it is given no tensors and gives none.
std::optional<findings::Fix> halve_pipeline(const facts::Facts& facts, ir::Node maker);

/// Runs one call of a network under autocast. What it returns goes back to float32.
std::optional<findings::Fix> infer_under_autocast(const facts::Facts& facts, ir::Node call);

}  // namespace gpucheck::fixers
