#include "optimizer/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <set>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/library/words.h"
#include "fixers/settings/switches.h"
#include "reports/units.h"
#include "runtime/verify/training.h"
#include "runtime/verify/version.h"

namespace gpucheck::optimizer {
namespace {

using findings::Result;
using reports::format_seconds;
namespace verify = runtime::verify;

constexpr std::size_t usual_steps = 160;
constexpr double seconds_measured = 30;
constexpr double seconds_of_short_program = 20;
constexpr double usual_tolerance = 0.05;
/// Two times that differ by less are taken for the same.
constexpr double noise = 1.05;

/// Their fixes change precision or the random stream, or pay only for some networks.
constexpr std::string_view tuning_rules = "GPU106 GPU107 GPU210 GPU501 GPU503 GPU504 GPU511 GPU512 GPU701 GPU702";
constexpr std::string_view precision_rule = "GPU501";
constexpr std::string_view switches_rule = "GPU511";
constexpr std::string_view graphs_rule = "GPU512";
constexpr std::string_view safe_kind = "the safe fixes";

bool tunes(const Result& result) { return library::lists(tuning_rules, result.rule->code); }
bool compiles(const Result& result) { return result.fix && result.fix->title == fixers::compile_title; }

/// Fixes of one kind are tried together.
std::string kind_of(const Result& result) {
    if (engine::safe_fixes(result) && !tunes(result)) return std::string(safe_kind);
    const bool is_switch = result.fix && result.rule->code == switches_rule;
    return fmt::format("{} {}", result.rule->code, is_switch ? std::string_view(result.fix->title) : result.rule->name);
}

using Kinds = std::set<std::string>;

struct Trial {
    engine::Fixed fixed;
    std::vector<Result> made;
    Changes changes;
    verify::Training training;
    verify::CurveComparison curve;
    std::string objection;  ///< Empty if it trains as the input does.

    double seconds() const { return training.step_seconds(); }
    Kinds kinds() const {
        Kinds all;
        for (const Result& result : made) all.insert(kind_of(result));
        return all;
    }
};

class Search {
public:
    Search(engine::Workspace& workspace, const std::string& input, const engine::FixFilter& wanted,
           const verify::Settings& settings, const Announce& announce, Plan& plan)
        : workspace_(workspace),
          input_(input),
          wanted_(wanted),
          settings_(settings),
          announce_(announce),
          plan_(plan),
          program_(input, settings),
          session_(settings, {program_}) {}

    std::optional<Evidence> run() {
        if (!run_input()) return std::nullopt;
        std::optional<Evidence> whole = original_.all_steps ? try_whole_runs() : std::nullopt;
        best_ = prepare({}, false);
        if (best_.made.empty() && whole && original_.gpu.empty()) {
            withhold();
            return whole;
        }
        announce_("Running the input again, with other random numbers");
        twin_ = measure_input({.steps = limits_.steps, .seconds = limits_.seconds, .reseed = true});
        measure(best_, "Trying all the fixes");
        if (!best_.objection.empty()) add_one_by_one();
        if (!original_.gpu.empty()) {
            for (const std::string& kind : best_.kinds()) leave_out(kind);
            try_compiling();
            if (best_.seconds() > noise * std::max(original_.step_seconds(), twin_.step_seconds())) drop_all();
        }
        if (!best_.made.empty() || !whole) return conclude();
        withhold();
        return whole;
    }

private:
    verify::Training measure_input(const verify::StepLimits& limits) {
        try {
            return verify::train(session_, program_, {}, limits);
        } catch (const verify::RunError& error) {
            throw std::runtime_error(fmt::format("nothing is written, since the input itself {}", error.what()));
        }
    }

    bool run_input() {
        const bool is_chosen = settings_.steps > 0;
        announce_("Running the input, to see whether it trains");
        original_ = measure_input({.steps = is_chosen ? static_cast<std::size_t>(settings_.steps) : usual_steps,
                                   .seconds = is_chosen ? settings_.timeout : seconds_measured,
                                   .linger = is_chosen ? 0 : seconds_of_short_program});
        if (original_.losses.size() < verify::fewest_steps) return false;
        announce_(fmt::format("  {} a step, over {} steps", format_seconds(original_.step_seconds()),
                              original_.losses.size()));
        limits_ = {.steps = original_.losses.size(),
                   .seconds = settings_.timeout,
                   .linger = original_.all_steps ? settings_.timeout : 0};
        return true;
    }

    /// All its results can be compared, which is stricter than comparing losses, and can test an assumption.
    std::optional<Evidence> try_whole_runs() {
        const auto is_judged_so = [&](const Result& result) {
            return wanted_(result) && result.fix && !result.fix->is_last && !compiles(result) &&
                   (!tunes(result) || is_assuming(result));
        };
        try {
            Evidence evidence = try_fixes(workspace_, input_, is_judged_so, settings_, announce_, plan_);
            only_tunes_ = true;
            return evidence;
        } catch (const Incomparable&) {
            return std::nullopt;
        }
    }

    /// The first steps cannot test an assumption, so no assuming fix is made but the compiler's.
    Trial prepare(const Kinds& left_out, bool with_compiler, const Kinds* only = nullptr) {
        const auto is_taken = [&](const Result& result) {
            if (!wanted_(result) || (only_tunes_ && !tunes(result))) return false;
            const std::string kind = kind_of(result);
            if (left_out.contains(kind) || refused_.contains(kind) || (only != nullptr && !only->contains(kind)))
                return false;
            return compiles(result) ? with_compiler : !is_assuming(result);
        };
        Trial trial{.fixed = workspace_.fix({input_}, is_taken), .changes = plan_.changes};
        for (const engine::FixedFile& file : trial.fixed.files) {
            trial.changes[file.path] = file.after;
            trial.made.insert(trial.made.end(), file.fixed.begin(), file.fixed.end());
        }
        return trial;
    }

    void measure(Trial& trial, const std::string& title) {
        if (trial.changes.empty()) {
            trial.training = original_;
            return;
        }
        announce_(title);
        try {
            trial.training = verify::train(session_, program_, trial.changes, limits_);
            const bool is_chosen = settings_.tolerance != verify::Settings().tolerance;
            trial.curve = verify::compare_losses(original_, twin_, trial.training,
                                                 is_chosen ? settings_.tolerance : usual_tolerance);
            if (!trial.curve.difference.empty()) trial.objection = "it changes the results: " + trial.curve.difference;
        } catch (const verify::RunError& error) {
            trial.objection = fmt::format("the program then {}", error.what());
        }
        announce_("  " + (trial.objection.empty() ? format_seconds(trial.seconds()) + " a step" : trial.objection));
    }

    void drop(const Trial& trial, const std::string& kind, const std::string& reason) {
        refused_.insert(kind);
        for (const Result& result : trial.made) {
            if (kind_of(result) == kind) plan_.dropped.push_back({result, reason});
        }
    }

    /// Finds the kinds at fault. The order of the codes puts graphs last.
    void add_one_by_one() {
        const Kinds found = best_.kinds();
        std::vector<std::string> kinds(found.begin(), found.end());
        std::ranges::stable_partition(kinds, [](const std::string& kind) { return kind == safe_kind; });
        Kinds kept;
        best_ = prepare({}, false, &kept);
        measure(best_, "Trying no further fix");
        for (const std::string& kind : kinds) {
            kept.insert(kind);
            Trial trial = prepare({}, false, &kept);
            if (trial.changes == best_.changes) continue;
            measure(trial, "Trying with " + kind);
            if (trial.objection.empty()) {
                best_ = std::move(trial);
            } else {
                drop(trial, kind, trial.objection);
            }
        }
    }

    /// Each change is set against the program with all the others, since one may pay only once another is made.
    void leave_out(const std::string& kind) {
        Trial without = prepare({kind}, false);
        if (without.changes == best_.changes) return;
        measure(without, "Trying without " + kind);
        if (!without.objection.empty()) return;
        // Lower precision has to earn its place. Anything else may pay outside the measured steps.
        const double needed = kind.starts_with(precision_rule) ? 1 + ((noise - 1) / 2) : 1 / noise;
        if (without.seconds() < needed * best_.seconds()) {
            // The machine may only have been busier.
            Trial again = best_;
            measure(again, "Trying with it again");
            if (again.objection.empty() && again.seconds() < best_.seconds()) best_ = std::move(again);
        }
        if (without.seconds() >= needed * best_.seconds())
            return gains_.push_back({kind, without.seconds() / best_.seconds()});
        drop(best_, kind,
             fmt::format("a step takes {} with it, and {} without", format_seconds(best_.seconds()),
                         format_seconds(without.seconds())));
        best_ = std::move(without);
    }

    void try_compiling() {
        Trial trial = prepare({}, true);
        const auto found = std::ranges::find_if(trial.made, compiles);
        if (found == trial.made.end()) return;
        const std::string kind = kind_of(*found);
        measure(trial, "Trying torch.compile, which may take minutes");
        const Kinds kinds = trial.kinds();
        const auto graphs = std::ranges::find_if(kinds, [](const auto& one) { return one.starts_with(graphs_rule); });
        if (!trial.objection.empty() && graphs != kinds.end()) {
            trial = prepare({*graphs}, true);
            measure(trial, "Trying torch.compile in place of graphs");
        }
        if (!trial.objection.empty()) return drop(trial, kind, trial.objection);
        const double saved = best_.seconds() - trial.seconds();
        const double compiling = trial.training.warm_up_seconds() - best_.training.warm_up_seconds();
        const bool is_repaid = !original_.all_steps || saved * static_cast<double>(*original_.all_steps) > compiling;
        if (noise * trial.seconds() > best_.seconds() || !is_repaid) {
            return drop(trial, kind,
                        fmt::format("a step takes {} with it, and {} without, after {} of compiling",
                                    format_seconds(trial.seconds()), format_seconds(best_.seconds()),
                                    format_seconds(std::max(0.0, compiling))));
        }
        const Kinds left = trial.kinds();
        for (const std::string& other : best_.kinds()) {
            if (!left.contains(other)) drop(best_, other, "`torch.compile` takes its place, and is faster");
        }
        std::erase_if(gains_, [&](const Gain& gain) { return !left.contains(gain.change); });
        gains_.push_back({kind, best_.seconds() / trial.seconds()});
        best_ = std::move(trial);
    }

    void drop_all() {
        const std::string reason =
            fmt::format("together, the fixes slow a step from {} to {}", format_seconds(original_.step_seconds()),
                        format_seconds(best_.seconds()));
        for (const std::string& kind : best_.kinds()) drop(best_, kind, reason);
        const Kinds none;
        gains_.clear();
        best_ = prepare({}, false, &none);
        measure(best_, "Trying no further fix");
    }

    /// Moves the fixes that no run has tried out of what is left to do.
    void withhold() {
        std::erase_if(plan_.remaining.findings, [&](const Result& result) {
            if (compiles(result)) return true;
            const auto is_same = [&](const Dropped& other) {
                return identity_of(other.finding) == identity_of(result);
            };
            if (is_assuming(result) && wanted_(result) && std::ranges::none_of(plan_.dropped, is_same))
                plan_.dropped.push_back({result, "it is untested: the first steps cannot test what it assumes"});
            return false;
        });
    }

    Evidence conclude() {
        for (const Result& result : best_.made) {
            if (result.fix && result.fix->needs_gpu && original_.gpu.empty())
                plan_.untested.emplace(identity_of(result), "it acts only on a GPU, and the run used none");
        }
        plan_.add(std::move(best_.fixed));
        withhold();
        std::ranges::stable_sort(gains_, std::greater(), &Gain::speed_up);
        Evidence evidence{.before = original_.timing(), .after = best_.training.timing(), .gains = gains_};
        evidence.comparison.losses =
            fmt::format("the loss of {} steps is within {:.1f}%, and two runs of the input are within {:.1f}%{}",
                        limits_.steps, 100 * best_.curve.deviation, 100 * best_.curve.spread,
                        original_.all_steps ? "" : "; what comes later was not run");
        return evidence;
    }

    engine::Workspace& workspace_;
    const std::string& input_;
    const engine::FixFilter& wanted_;
    const verify::Settings& settings_;
    const Announce& announce_;
    Plan& plan_;
    verify::Program program_;
    verify::Session session_;
    verify::StepLimits limits_;
    verify::Training original_;
    verify::Training twin_;
    Trial best_;
    Kinds refused_;
    std::vector<Gain> gains_;
    bool only_tunes_ = false;
};

}  // namespace

std::optional<Evidence> tune_training(engine::Workspace& workspace, const std::string& input,
                                      const engine::FixFilter& wanted, const verify::Settings& settings,
                                      const Announce& announce, Plan& plan) {
    if (!settings.call.empty() || !verify::Program(input, settings).is_python()) return std::nullopt;
    return Search(workspace, input, wanted, settings, announce, plan).run();
}

}  // namespace gpucheck::optimizer
