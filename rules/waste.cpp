#include "rules/waste.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace gpucheck::rules {
namespace {

/// To two significant digits, with commas between the thousands.
std::string rounded(double number) {
    const double unit = std::pow(10, std::max(0.0, std::floor(std::log10(number)) - 1));
    std::string digits = fmt::format("{:.0f}", std::round(number / unit) * unit);
    for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
    return digits;
}

std::string duration(double seconds) {
    if (seconds < 1e-3) return "under 1 ms";
    if (seconds < 1) return rounded(seconds * 1e3) + " ms";
    if (seconds < 120) return rounded(seconds) + " s";
    return seconds < 7200 ? rounded(seconds / 60) + " minutes" : rounded(seconds / 3600) + " hours";
}

/// The kind of operation that takes longest, and how many there are.
std::string operations(const cost::Work& work) {
    const auto counted = [](double count, std::string_view one, std::string_view many) {
        return count < 0.5 ? "" : fmt::format("about {} {}", rounded(std::max(count, 1.0)), count < 1.5 ? one : many);
    };
    if (work.passes >= 1) return counted(work.passes, "extra call of a network", "extra calls of a network");
    if (work.copies > 0 && work.copies >= work.waits && 2 * work.copies >= work.launches)
        return counted(work.copies, "copy", "copies");
    return 3 * work.waits >= work.launches ? counted(work.waits, "wait", "waits")
                                           : counted(work.launches, "launch", "launches");
}

}  // namespace

Waste waste_of(const Draft& draft) {
    const Facts& facts = *draft.facts;
    const Node place = draft.savings.empty() ? draft.node : draft.savings[0].node;
    Waste waste{.run_seconds = cost::whole_run(facts, place).seconds(), .repeats = cost::is_in_step(facts, place)};
    bool is_of_typical_run = false;
    for (const Saving& saving : draft.savings) {
        // A loader or a trainer is made in cold code, and its share is of steps that may be run out of sight.
        constexpr cost::Work typical_run{.host = 60, .basis = cost::Basis::Typical};
        cost::Work whole = cost::step(facts, saving.node);
        if (saving.share > 0 && !cost::is_in_step(facts, saving.node) && whole.seconds() < typical_run.seconds() &&
            (whole.basis == cost::Basis::Typical || whole.passes == 0)) {
            whole = typical_run;
            is_of_typical_run = true;
        }
        const double step = whole.seconds();
        const cost::Count per_step = cost::runs_per_step(facts, saving.node);
        const cost::Count runs = cost::runs(facts, saving.node);
        const cost::Work in_step =
            (saving.work * per_step) + cost::Work{.host = saving.share * step, .basis = whole.basis};
        waste.per_step += in_step;
        waste.per_run += in_step * cost::Count{runs.value / per_step.value, runs.basis};
        // The step's own estimate may lack what the rule has seen.
        const double saved = (saving.work * per_step).seconds();
        waste.of_step += saving.share + (saved > 0 ? saved / std::max(step, saved) : 0);
    }
    waste.of_step = std::min(waste.of_step, 1.0);
    waste.run_seconds = std::max(waste.run_seconds, waste.per_run.seconds());
    waste.of_run = waste.run_seconds > 0 ? waste.per_run.seconds() / waste.run_seconds : 0;
    if (is_of_typical_run) waste.of_run = std::min(waste.of_run, waste.of_step);
    return waste;
}

std::string describe(const Draft& draft, const Waste& waste) {
    const std::string_view step = cost::step_name(*draft.facts, draft.savings[0].node);
    const bool is_counted = waste.per_step.basis != cost::Basis::Typical;
    std::string text = operations(waste.per_step);
    if (!text.empty()) text += fmt::format(" per {}{}; ", step, is_counted ? "" : ", if loops have typical lengths");
    const double percent = 100 * waste.of_step;
    text +=
        percent < 1 ? "an estimated share of under 1%" : fmt::format("an estimated {:.0f}%", std::min(percent, 99.0));
    text += fmt::format(" of {} {}", step == "run" ? "the" : "each", step);
    if (waste.per_run.basis != cost::Basis::Typical)
        text += fmt::format(" ({} in all)", duration(waste.per_run.seconds()));
    if (draft.freed_bytes >= 1e7) text += fmt::format(", and {} MB of memory", rounded(draft.freed_bytes / 1e6));
    return text;
}

}  // namespace gpucheck::rules
