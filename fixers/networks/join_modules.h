#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// A loop that calls each of a list of modules.
struct ModuleLoop {
    ir::Node loop;
    ir::Node modules;  ///< `self.heads`
    ir::Node call;     ///< `head(x)`
    ir::Node maker;    ///< `Head(size)`, which made each of them.
};

/// Runs the modules as one, where the loop only collects their results for one input.
std::optional<findings::Fix> join_modules(const facts::Facts& facts, const ModuleLoop& found);

}  // namespace gpucheck::fixers
