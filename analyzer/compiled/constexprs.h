#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/facts/control.h"

namespace gpucheck::compiled {

/// How far a number follows the size of the data, from the least to the most.
enum class Growth : std::uint8_t {
    None,
    Few,   ///< A batch size, or the length of what may be a table. Mostly it takes a few values.
    Rows,  ///< A count of tokens, rows or elements.
    Seen,  ///< The program is seen to give it many values.
};

/// A parameter for each value of which Triton compiles a kernel, or tunes it, again.
struct Specialization {
    ir::Node parameter;
    facts::Site argument;
    Growth growth = Growth::None;
    bool is_key = false;  ///< Of the autotuner. Otherwise it is a `tl.constexpr`.
};

/// Those of a unit's kernels to which a launch passes something that follows the size of the data.
std::vector<Specialization> specializations(const facts::Facts& facts);

/// Whether other code of the project imports a unit.
bool is_imported(const facts::Facts& facts);

}  // namespace gpucheck::compiled
