#pragma once

#include <vector>

#include "analyzer/facts/facts.h"
#include "fixers/safety/rewrite.h"

namespace gpucheck::fixers {

/// The statements with which a loop updates a progress bar's text in every iteration, and the assignments that serve
/// only them.
class Progress {
public:
    Progress() = default;
    Progress(const facts::Facts& facts, ir::Node loop);

    explicit operator bool() const { return !runs_.empty(); }
    bool holds(ir::Node node) const;
    /// Whether a node runs every few iterations, or will once these statements do.
    bool makes_rare(const facts::Facts& facts, ir::Node node) const;
    /// Makes them run every few iterations.
    Rewrite throttled(const facts::Facts& facts) const;

private:
    ir::Node loop_;
    std::vector<std::vector<ir::Node>> runs_;  ///< Each of consecutive statements.
};

}  // namespace gpucheck::fixers
