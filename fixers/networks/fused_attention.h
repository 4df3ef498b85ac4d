#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Replaces all from the product of queries and keys to the product with the values by one fused call.
std::optional<findings::Fix> fuse_attention(const facts::Facts& facts, ir::Node scores, ir::Node softmax);

}  // namespace gpucheck::fixers
