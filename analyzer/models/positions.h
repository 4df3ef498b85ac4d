#pragma once

#include <cstdint>

#include "analyzer/models/lineage.h"

namespace gpucheck::models {

/// Which positions of a sequence the code goes on to use, from the fewest to the most.
enum class Extent : std::uint8_t {
    None,
    Tail,    ///< The last few, counted from the end.
    Window,  ///< Those from a computed start, or one of each row.
    All,
};

struct Positions {
    Extent extent = Extent::None;
    std::int64_t count = 0;  ///< Of a Tail whose length is written out.
    ir::Node start;          ///< Of any other Tail: the negative index at which it starts.
    ir::Node pick;           ///< One subscript that leaves the others out.
    /// The code would work as it is on the tail alone: it is all in this function, and nothing reads the length.
    bool fits_tail_alone = true;
    bool shows_sequence = false;  ///< A subscript shows that there is an axis of positions.

    Positions& operator|=(const Positions& other);
};

/// Of a tensor with the axes batch, position and feature.
Positions positions_used(const Facts& facts, ir::Node tensor);

}  // namespace gpucheck::models
