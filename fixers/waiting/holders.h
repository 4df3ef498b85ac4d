#pragma once

#include <vector>

#include "analyzer/facts/facts.h"
#include "fixers/waiting/progress.h"

namespace gpucheck::fixers {

/// `totals["loss"]`
bool is_entry(ir::Node place);

/// What a definition starts a variable at, or an entry of the dict in that variable.
ir::Node start_of(ir::Node place, ir::Node definition);

/// Whether the text of a mention is printed, as in `f"{total=}"`, so that it cannot be edited.
bool is_echoed(ir::Node mention);

/// A variable that only carries a value to one statement of every iteration.
struct Carrier {
    ir::Node use;
    std::vector<ir::Node> glances;  ///< Where the loop looks at it now and then.
};

/// Of the variable to which a value is assigned. Its `use` is absent if there is no such variable.
Carrier carrier_of(const facts::Facts& facts, ir::Node value, const Progress& progress);

}  // namespace gpucheck::fixers
