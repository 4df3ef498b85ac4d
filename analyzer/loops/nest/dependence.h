#pragma once

#include <optional>
#include <set>
#include <string>

#include "analyzer/loops/nest/nest.h"

namespace gpucheck::nest {

/// Those of some axes whose counters can be told from an access's subscripts: passes that differ in one of them touch
/// different elements.
AxisSet determined_axes(Nest& nest, const Access& access, AxisSet axes);

/// Takes the subscripts that come from data, or wrap around, to name other elements in every iteration, where the code
/// suggests so. Notes that assumption, and returns whether there were any.
bool assume_distinct_subscripts(Nest& nest);

/// Whether two accesses name the same elements in every pass.
bool same_elements(Pool& pool, const Access& a, const Access& b);

/// Whether another store inside some axes writes to the same tensor.
bool has_other_store(const Nest& nest, const Store& store, AxisSet inside);

/// The least or greatest value of an integer expression over all passes, if it is affine in the counters.
std::optional<Polynomial> bound_of(Nest& nest, Ref expr, bool greatest);

/// Whether each store and outcome may be made for all passes at once, one after another.
bool is_parallel(Nest& nest);

/// Whether the tensors that the nest changes share no memory with others that it uses. Adds to the nest's overlaps
/// where that cannot be seen.
bool is_free_of_overlap(Nest& nest);

}  // namespace gpucheck::nest
