#pragma once

#include <optional>
#include <vector>

#include "rules/check.h"

namespace gpucheck::rules {

/// `softmax(q @ k^T ...) @ v`, written out.
struct Attention {
    Node scores;  ///< The product of queries and keys.
    Node softmax;
    Node output;    ///< The product with the values.
    Node returned;  ///< Where the weights are also returned, to callers that all drop them.
};

/// Nothing unless the weights go into one product and nowhere else.
std::optional<Attention> attention_at(const Facts& facts, Node softmax);

}  // namespace gpucheck::rules
