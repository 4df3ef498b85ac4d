#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "fixers/graphs/regions.h"
#include "fixers/safety/rewrite.h"

namespace gpucheck::fixers::graphs {

/// A region as a function.
struct Outline {
    Lines definition;
    Edit call;  ///< In the place of the region.
    /// Arguments that may have no value yet at the call, although the region would then not read them.
    std::vector<ir::Symbol> unset;
    std::vector<ir::Node> host_inputs;  ///< See `Scanner`.
};

/// Makes a decorated function of a region. What the step sets anew is passed to it, what is used afterwards is
/// returned, and all else is read from the scopes around it. Nothing if that would change what a name means.
/// A stem that ends in `_` is followed by the name of the function's last result.
std::optional<Outline> outline(Rewrite& rewrite, ir::Node step, const Region& region, std::string_view decorator,
                               std::string_view stem);

}  // namespace gpucheck::fixers::graphs
