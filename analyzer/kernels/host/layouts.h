#pragma once

#include <vector>

#include "analyzer/facts/control.h"

// Where a tensor's layout comes from, followed back through views, variables and calls in either language.
namespace gpucheck::facts {

struct Layout {
    /// On some path it is made contiguous, its strides are looked at, or it is shown to have one axis.
    bool is_checked = false;
    bool is_viewed = false;  ///< With several axes, which mostly raises for a transpose but not for a slice.

    Site outsider;   ///< A parameter through which it comes from code that is not in sight.
    Site slice;      ///< A view that leaves gaps, or repeats elements.
    Site transpose;  ///< A view whose axes are out of order.
    /// A module's parameter or buffer that it is, with the axes out of their stored order.
    Site transposed_weight;
    std::vector<Site> functions;  ///< Those that it passes through.
};

Layout layout_of(const Site& tensor);

}  // namespace gpucheck::facts
