#pragma once

#include <vector>

#include "analyzer/flow/mode.h"

// What becomes of the batches of a `DataLoader(...)`.
namespace gpucheck::data {

struct Iterations {
    std::vector<facts::Site> loops;  ///< Over the loader, perhaps through `enumerate` and its kin.
    std::vector<facts::Site> nexts;  ///< The calls of `next` on an iterator of it.
    bool is_complete = false;        ///< Nothing else takes batches.
};
Iterations iterations_of(const facts::Facts& facts, ir::Node loader, flow::Mode mode);

/// Whether one pass over the loader may start before another has ended.
bool passes_overlap(const Iterations& iterations);

/// The calls that move batches to a device, if nothing but shapes is read from any batch before that.
flow::Sites first_moves(const facts::Facts& facts, ir::Node loader);

}  // namespace gpucheck::data
