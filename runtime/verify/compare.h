#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/verify/results.h"

namespace gpucheck::runtime::verify {

inline constexpr std::string_view nothing_to_compare =
    "there is nothing to compare: the program prints and saves no result other than timings; print one, or compare a "
    "function with --call";

struct Comparison {
    std::string difference;         ///< The first one.
    std::vector<std::string> gaps;  ///< What could not be compared, and why.
    std::string losses;             ///< How loss curves agree, where they were compared in place of results.
    std::size_t lines = 0;          ///< Printed lines that hold a result.
    std::size_t numbers = 0;        ///< In text.
    std::size_t values = 0;
    std::size_t files = 0;
    std::size_t timings = 0;   ///< Left out, since they follow the clock.
    std::size_t unsteady = 0;  ///< Those that change from run to run for another reason. Each makes a gap.

    bool agrees() const { return difference.empty() && gaps.empty(); }
    bool is_empty() const { return agrees() && lines + values + files == 0; }
};

/// Where the first runs disagree, further runs tell a difference from a timing, and from what never repeats.
Comparison compare(Runs& before, Runs& after, double tolerance);

}  // namespace gpucheck::runtime::verify
