#pragma once

#include <vector>

#include "analyzer/facts/control.h"

// Calls on the way to a launch, which may cross from Python into C++: by `load_inline`, pybind11 or `TORCH_LIBRARY`.
namespace gpucheck::facts {

/// The one function of the project that a call runs, in either language.
Definition called_function(const Facts& facts, ir::Node call);

/// The first few calls of a function, in either language. Those of tests count only for a test's own functions.
const std::vector<Site>& calls_of(const Facts& facts, ir::Node function);

/// Whether the project binds functions for Python, but not this one.
bool is_left_unbound(const Facts& facts, ir::Node function);

/// What a call passes for a parameter, or else its default. Absent if that cannot be told.
Site passed_for(const Site& call, const Site& parameter);

}  // namespace gpucheck::facts
