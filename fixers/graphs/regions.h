#pragma once

#include <vector>

#include "fixers/graphs/obstacles.h"

// Which statements of a step can be replayed together.
namespace gpucheck::fixers::graphs {

/// Statements of one block, which follow one another but for the deferred ones.
struct Region {
    std::vector<ir::Node> statements;
    /// Expressions in them that run on the host, and so are passed in: `x.to(device)`, `data[i:i + n]`.
    std::vector<ir::Node> inputs;
    /// Statements among them that only report on the forward pass, and so can wait for the backward pass.
    std::vector<ir::Node> deferred;
    bool has_backward = false;

    bool contains(ir::Node node) const;
    bool is_input(ir::Node node) const;
};

struct Regions {
    std::vector<Region> found;
    Obstacle obstacle;  ///< What kept a forward or backward pass out of them, or parted the two.
};

/// Of a step, which is a loop or a function. With `whole`, a region may hold a backward pass and use gradients.
Regions regions_of(const facts::Facts& facts, ir::Node step, bool whole);

/// Whether a call is `loss.backward()` or the like.
bool is_backward(const facts::Facts& facts, ir::Node call);

}  // namespace gpucheck::fixers::graphs
