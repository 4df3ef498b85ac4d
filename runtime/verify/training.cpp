#include "runtime/verify/training.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

namespace gpucheck::runtime::verify {
namespace {

using Series = std::span<const double>;

constexpr std::size_t stretches = 5;

double sum_of(Series values) { return std::accumulate(values.begin(), values.end(), 0.0); }
double mean_of(Series values) { return values.empty() ? 0 : sum_of(values) / static_cast<double>(values.size()); }

/// One of some equal parts.
Series stretch(Series values, std::size_t at) {
    const std::size_t first = at * values.size() / stretches;
    return values.subspan(first, ((at + 1) * values.size() / stretches) - first);
}

std::size_t cold_steps(const Training& training) { return training.seconds.size() / 4; }

/// The standard error of a mean, from the differences between neighbours, which a trend hardly moves. Losses of several
/// kinds may take turns, so the nearest neighbour of the same kind counts.
double error_of(Series losses) {
    constexpr std::size_t most_kinds = 6;
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t lag = 1; lag <= most_kinds && 2 * lag <= losses.size(); ++lag) {
        std::vector<double> changes;
        for (std::size_t at = lag; at < losses.size(); ++at) changes.push_back(losses[at] - losses[at - lag]);
        const double trend = mean_of(changes);
        for (double& change : changes) change = (change - trend) * (change - trend) / 2;
        least = std::min(least, mean_of(changes));
    }
    return std::isfinite(least) ? std::sqrt(least / static_cast<double>(losses.size())) : 0;
}

}  // namespace

double Training::step_seconds() const {
    const Series warm = Series(seconds).subspan(cold_steps(*this));
    if (warm.size() < stretches) return mean_of(warm);
    std::vector<double> means;
    for (std::size_t at = 0; at < stretches; ++at) means.push_back(mean_of(stretch(warm, at)));
    std::ranges::sort(means);
    return means[stretches / 2];
}

double Training::warm_up_seconds() const {
    const std::size_t cold = cold_steps(*this);
    return start_seconds +
           std::max(0.0, sum_of(Series(seconds).first(cold)) - (static_cast<double>(cold) * step_seconds()));
}

Timing Training::timing() const {
    return {.seconds = {warm_up_seconds(), step_seconds()}, .is_per_step = true, .gpu = gpu, .peak_bytes = peak_bytes};
}

CurveComparison compare_losses(const Training& input, const Training& twin, const Training& changed, double tolerance) {
    constexpr double errors_allowed = 4;
    constexpr double spreads_allowed = 2;
    const std::size_t count = input.losses.size();
    if (changed.losses.size() < count)
        return {.difference = fmt::format("it takes {} steps, and not {}", changed.losses.size(), count)};
    const Series other = Series(twin.losses.size() < count ? input.losses : twin.losses).first(count);
    // A loss that has fallen to nearly nothing, or that changes its sign, is set against where it started.
    const double least_scale = std::abs(mean_of(stretch(input.losses, 0))) / 10;
    CurveComparison comparison;
    for (std::size_t at = 0; at < stretches; ++at) {
        const double before = mean_of(stretch(input.losses, at));
        const double after = mean_of(stretch(Series(changed.losses).first(count), at));
        if (std::isnan(before) && std::isnan(after)) continue;
        const double scale = std::max({std::abs(before), least_scale, std::numeric_limits<double>::min()});
        const double spread = std::abs(mean_of(stretch(other, at)) - before);
        const double distance = std::abs(after - before);
        const double allowed = std::max(
            {tolerance * scale, spreads_allowed * spread, errors_allowed * error_of(stretch(input.losses, at))});
        comparison.deviation = std::max(comparison.deviation, distance / scale);
        comparison.spread = std::max(comparison.spread, spread / scale);
        if (distance <= allowed || !comparison.difference.empty()) continue;
        comparison.difference = fmt::format("the mean loss of steps {} to {} went from {:.4g} to {:.4g}",
                                            (at * count / stretches) + 1, (at + 1) * count / stretches, before, after);
    }
    return comparison;
}

}  // namespace gpucheck::runtime::verify
