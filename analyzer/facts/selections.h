#pragma once

#include "analyzer/facts/facts.h"

namespace gpucheck::facts {

// A selection is `x[mask]`, `nonzero` and their kin: the size of its result depends on the data.

bool is_selection(const Facts& facts, ir::Node node);

/// Whether the size of a value comes from a selection, here or in a function that returned it.
bool is_sized_by_data(const Facts& facts, ir::Node node);

}  // namespace gpucheck::facts
