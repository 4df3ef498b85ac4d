#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runtime/verify/results.h"

namespace gpucheck::runtime::verify {

/// Fewer steps show neither a trend nor a time.
inline constexpr std::size_t fewest_steps = 12;

/// How much of a training is measured.
struct StepLimits {
    std::size_t steps = 0;
    double seconds = 0;   ///< From the first step.
    double linger = 0;    ///< How long the program may then go on, to reach its end.
    bool reseed = false;  ///< After the first step, it draws other random numbers.
};

/// The first steps of a training. A step is a backward pass.
struct Training {
    std::vector<double> losses;            ///< NaN for one that is not finite.
    std::vector<double> seconds;           ///< From each step to the next.
    double start_seconds = 0;              ///< Until the first.
    std::optional<std::size_t> all_steps;  ///< If the program came to its end.
    std::string gpu;
    std::optional<double> peak_bytes;

    /// Of a warm step. A rare pause, such as an evaluation, is left out.
    double step_seconds() const;
    /// All that comes before warm steps, or makes the first ones longer: imports, loading, tuning and compiling.
    double warm_up_seconds() const;
    Timing timing() const;
};

struct CurveComparison {
    std::string difference;  ///< Empty if they agree.
    double deviation = 0;    ///< The largest, as a part of the loss.
    double spread = 0;       ///< The same between the two runs of the input.
};

/// Compares mean losses over a few stretches of steps. They may differ by the tolerance, or by what chance explains:
/// the noise from step to step, and the distance between two runs of the input.
CurveComparison compare_losses(const Training& input, const Training& twin, const Training& changed, double tolerance);

}  // namespace gpucheck::runtime::verify
