#include "cli/verify/report.h"

#include <fmt/core.h>

#include <cmath>

#include "reports/json_writer.h"
#include "reports/units.h"
#include "reports/wording.h"

namespace gpucheck::cli {
namespace {

using reports::count_of;
using reports::Json;
using reports::Style;
using runtime::verify::Comparison;
using runtime::verify::Timing;

double speed_up(const Timing& before, const Timing& after) { return before.best_seconds() / after.best_seconds(); }

std::string describe_results(const Comparison& comparison, const reports::Painter& paint) {
    if (!comparison.difference.empty())
        return paint(Style::Error, "different") + ": " + reports::printable(comparison.difference);
    std::string text;
    for (const std::string& gap : comparison.gaps) text += "\n               " + reports::printable(gap);
    if (!text.empty()) return paint(Style::Warning, "unknown") + ", since this could not be compared:" + text;
    if (!comparison.losses.empty()) return fmt::format("{} ({})", paint(Style::Added, "same"), comparison.losses);
    const auto add = [&](std::size_t count, std::string_view noun, std::string_view rest) {
        if (count > 0) text += fmt::format("{}{}{}", text.empty() ? "" : ", ", count_of(count, noun), rest);
    };
    add(comparison.files, "file", "");
    add(comparison.values, "value", "");
    add(comparison.lines, "printed line", comparison.numbers == 0 ? " with no number" : "");
    add(comparison.timings, "timing", " left out");
    return fmt::format("{} ({})", paint(Style::Added, "same"), text);
}

std::string describe_time(const Timing& before, const Timing& after) {
    const double ratio = speed_up(before, after);
    std::string_view method = "after warm-up";
    if (before.whole_process) method = "whole process, CUDA's start included";
    if (before.is_per_step) method = "a training step, after warm-up";
    if (!before.is_warm() || !after.is_warm()) method = "with no warm-up: there was no second run";
    return fmt::format("{} -> {}, {:.2f}x {} ({})", reports::format_seconds(before.best_seconds()),
                       reports::format_seconds(after.best_seconds()), ratio >= 1 ? ratio : 1 / ratio,
                       ratio >= 1 ? "faster" : "slower", method);
}

/// Compiling, tuning and collating make the first steps longer.
std::string describe_warm_up(const Timing& before, const Timing& after) {
    if (!before.is_per_step) return {};
    const double extra = after.seconds.front() - before.seconds.front();
    const double saved = before.best_seconds() - after.best_seconds();
    return fmt::format(
        "Warm-up:     {} -> {}{}\n", reports::format_seconds(before.seconds.front()),
        reports::format_seconds(after.seconds.front()),
        extra > 0 && saved > 0 ? fmt::format(", paid back after {:.0f} steps", std::ceil(extra / saved)) : "");
}

std::string describe_memory(const Timing& run) {
    return run.peak_bytes ? reports::format_bytes(*run.peak_bytes) : "not measured";
}

Json run_json(const Timing& run) {
    return {{"seconds", run.best_seconds()},
            {"warm", run.is_warm()},
            {"gpu", run.gpu.empty() ? Json() : Json(run.gpu)},
            {"peak_gpu_bytes", run.peak_bytes ? Json(static_cast<std::size_t>(*run.peak_bytes)) : Json()}};
}

}  // namespace

std::string comparison_text(const Timing& before, const Timing& after, const Comparison& comparison,
                            const reports::Painter& paint) {
    std::string text = fmt::format("Results:     {}\nTime:        {}\n", describe_results(comparison, paint),
                                   describe_time(before, after));
    text += describe_warm_up(before, after);
    const std::string& gpu = after.gpu.empty() ? before.gpu : after.gpu;
    if (gpu.empty()) return text + "Device:      this ran without a GPU, so the times say little about one\n";
    const bool measured = before.peak_bytes || after.peak_bytes;
    text += fmt::format("GPU memory:  {}\n",
                        measured ? describe_memory(before) + " -> " + describe_memory(after) + " at the peak"
                                 : "measured only for PyTorch");
    return text + fmt::format("Device:      {}\n", reports::printable(gpu));
}

std::string comparison_json(const Timing& before, const Timing& after, const Comparison& comparison) {
    const Json compared{{"values", comparison.values},
                        {"lines", comparison.lines},
                        {"numbers", comparison.numbers},
                        {"files", comparison.files}};
    const Json left_out{{"timings", comparison.timings}, {"unsteady", comparison.unsteady}};
    return reports::to_text({{"version", 1},
                             {"same", comparison.agrees()},
                             {"difference", comparison.difference.empty() ? Json() : Json(comparison.difference)},
                             {"not_compared", comparison.gaps},
                             {"compared", compared},
                             {"left_out", left_out},
                             {"speed_up", speed_up(before, after)},
                             {"before", run_json(before)},
                             {"after", run_json(after)}});
}

}  // namespace gpucheck::cli
