#pragma once

#include <vector>

#include "rules/check.h"

namespace gpucheck::rules {

/// The `DataLoader(...)` calls whose batches go to the GPU, and whose settings are all in sight.
std::vector<Node> gpu_loaders(const Facts& facts);

/// Whether a setting is left out, or is written as `0` or `False`.
bool is_off(Node setting);

/// The method of the project's own by which a loader's dataset gives a sample.
facts::FunctionRef fetch_of(const Facts& facts, Node loader, std::string_view method = "__getitem__");

}  // namespace gpucheck::rules
