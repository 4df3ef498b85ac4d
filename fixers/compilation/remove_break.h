#pragma once

#include <optional>

#include "analyzer/compiled/breaks.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Rewrites the code at a graph break so that Dynamo can trace it. Failing that, sets the switch under which it does.
std::optional<findings::Fix> remove_break(const facts::Facts& facts, const compiled::Break& found);

/// Sets one of Dynamo's switches below the imports of the file that holds a node.
std::optional<findings::Fix> set_dynamo_switch(const facts::Facts& facts, ir::Node at, library::Switch which);

}  // namespace gpucheck::fixers
