#pragma once

#include <string_view>
#include <vector>

namespace gpucheck::fixers {

/// The variables that a piece of new Python or C++ code may define, judged by its text alone. It errs on the side of
/// too many. A piece that is nothing but a name counts, since it may take the place of an assignment's target.
std::vector<std::string_view> bound_names(std::string_view code);

}  // namespace gpucheck::fixers
