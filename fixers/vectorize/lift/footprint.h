#pragma once

#include <string>
#include <vector>

#include "fixers/vectorize/lift/lifter.h"

namespace gpucheck::fixers {

/// The memory that the temporaries of a rewrite take. Sizes are known only when the code runs, so this writes the code
/// that works them out, and keeps all temporaries together under 192 MiB at 8 bytes an element.
///
/// A temporary with one element for each iteration that the loop really ran needs no limit: the loop would have taken
/// minutes to get that far.
class Footprint {
public:
    /// With `keeps_results`, the values that were lifted exist beside those that the loop makes, and not in their
    /// place.
    Footprint(nest::Nest& nest, Lifter& lifter, Script& script, bool keeps_results = false);

    /// Whether the temporaries take no more than an operand or the result already does.
    bool is_small() const { return large_.empty(); }
    /// Whether they are made of rows that each iteration picks, and of no tensor that all iterations share.
    bool has_only_picked_rows() const;
    /// Sets how many iterations of the outermost loop one block takes.
    void size_blocks();
    /// Keeps the old code for inputs whose temporaries would be too large.
    void test_size();

private:
    bool needs_limit(const Lifter::Temporary& temporary) const;
    bool is_operand_sized(const Lifter::Temporary& temporary) const;
    void add_leaves(nest::Ref expr, nest::Refs& leaves) const;
    nest::Ref in_first_iteration(nest::Ref leaf);
    std::vector<Code> row_sizes(nest::Ref value);
    std::vector<std::string> sizes(const Lifter::Temporary& temporary, nest::AxisSet counted);
    void test_sizes(const std::vector<std::string>& all);

    nest::Nest* nest_;
    nest::Pool* pool_;
    Lifter* lifter_;
    Script* script_;
    bool keeps_results_;
    std::vector<Lifter::Temporary> large_;
    std::string limit_;         ///< Of the elements of each.
    nest::AxisSet probed_ = 0;  ///< Axes whose first iteration the code measures.
};

}  // namespace gpucheck::fixers
