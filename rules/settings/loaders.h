#pragma once

#include <string_view>
#include <vector>

#include "rules/check.h"

namespace gpucheck::rules {

/// Whether a call makes a `DataLoader` whose batches go to the GPU, or are there.
bool feeds_gpu(const Facts& facts, Node call);

/// Those that go there, and whose settings are all in sight.
std::vector<Node> gpu_loaders(const Facts& facts);

/// Whether a setting is left out, or is 0 or `False`. With `or_default`, one that is so by default also counts.
bool is_off(const Facts& facts, Node loader, std::string_view setting, bool or_default);

/// The project's own methods by which a loader's dataset gives a sample.
std::vector<facts::FunctionRef> fetches_of(const Facts& facts, Node loader);

/// A typical one, if the code does not show it.
double batch_size_of(const Facts& facts, Node loader);

/// The step that takes a loader's batches. Where no loop over them is seen, the figures are of a training step.
struct Consumer {
    const Facts* facts = nullptr;
    Node node;  ///< In the loop.
    bool trains = false;
    double seconds = 0;         ///< Without the wait for the loader.
    double device_seconds = 0;  ///< The GPU's part, which is left when launches cost nothing.
};
Consumer consumer_of(const Facts& facts, Node loader);

}  // namespace gpucheck::rules
