#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/compiled/model.h"
#include "analyzer/compiled/users.h"

namespace gpucheck::compiled {

/// How many values a number or a string takes from one call of compiled code to the next. For a tensor that is its
/// shapes, and for a list its lengths.
struct Variety {
    double values = 1;
    TermRef change;                ///< The last store or assignment on the way, or else the call that passes it.
    bool is_bounded = false;       ///< A remainder or a list in the source limits them, however long the run is.
    bool is_trimmed = false;       ///< A list that is also emptied or shortened as often as it grows.
    bool is_per_instance = false;  ///< A constructor sets it once.
    int axis = -1;                 ///< The axis of a tensor that changes, where that is known.
};

/// With `per_instance`, what a constructor is given counts too: each instance is compiled on its own.
Variety variety_of(const Model& model, Users& users, TermRef term, bool per_instance);

}  // namespace gpucheck::compiled
