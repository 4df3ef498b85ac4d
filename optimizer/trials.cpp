#include "optimizer/trials.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <set>
#include <span>
#include <stdexcept>
#include <utility>

#include "optimizer/untested.h"
#include "reports/units.h"
#include "reports/wording.h"

namespace gpucheck::optimizer {
namespace {

using findings::Result;
namespace verify = runtime::verify;

/// What one trial may seem to lose to noise. The output as a whole gets less.
constexpr double trial_margin = 1.05;
constexpr double final_margin = 1.01;

/// Starting a whole process has far more noise than a pass within one.
bool is_slower(const verify::Timing& timing, const verify::Timing& than, double margin) {
    return timing.best_seconds() > than.best_seconds() * margin + (timing.whole_process ? 0.05 : 0.0002);
}

/// A version that has run, and its time if that was measured.
struct Tried {
    std::shared_ptr<verify::Version> version;
    verify::Timing timing;
};

/// How `changed` loses time against `unchanged`; empty if it does not.
std::string slowing(Tried& changed, Tried& unchanged, double margin) {
    if (!is_slower(changed.timing, unchanged.timing, margin)) return {};
    // The machine may only have become busier, so time both again.
    unchanged.timing = unchanged.version->time();
    changed.timing = changed.version->time();
    if (!is_slower(changed.timing, unchanged.timing, margin)) return {};
    return fmt::format("the program from {} to {}", reports::format_seconds(unchanged.timing.best_seconds()),
                       reports::format_seconds(changed.timing.best_seconds()));
}

class Trials {
public:
    Trials(engine::Workspace& workspace, const std::string& input, const engine::FixFilter& wanted,
           const verify::Settings& settings, const Announce& announce, Plan& plan)
        : workspace_(workspace),
          input_(input),
          wanted_(wanted),
          tolerance_(settings.tolerance),
          announce_(announce),
          plan_(plan),
          program_(input, settings),
          session_(settings, {program_}) {}

    Evidence run() {
        run_input();
        plan_.remaining = workspace_.check({input_});
        for (auto group = next_group(); !group.empty(); group = next_group()) {
            set_aside_untested(group);
            if (!group.empty()) try_group(group);
        }
        if (plan_.made.empty()) return {};
        if (!has_gpu()) {
            original_.timing = original_.version->time();
            current_.timing = current_.version->time();
        } else if (const std::string loss = slowing(current_, original_, final_margin); !loss.empty()) {
            drop_all("together, the fixes slow " + loss);
        }
        return {.before = original_.timing, .after = current_.timing, .comparison = comparison_};
    }

private:
    /// Without one, times decide nothing: what speeds a GPU up often slows a CPU down.
    bool has_gpu() const { return !original_.version->first().timing.gpu.empty(); }

    std::shared_ptr<verify::Version> start(const Changes& changes) {
        return std::make_shared<verify::Version>(session_, program_, changes, true);
    }

    void run_input() {
        announce_("Running the input");
        try {
            original_.version = start({});
            verify::Version twin(session_, program_);
            comparison_ = verify::compare(*original_.version, twin, tolerance_);
        } catch (const verify::RunError& error) {
            throw std::runtime_error(fmt::format("nothing is written, since the input itself {}", error.what()));
        }
        if (comparison_.is_empty()) throw Incomparable(std::string(verify::nothing_to_compare));
        if (!comparison_.agrees()) {
            throw Incomparable(
                fmt::format("nothing is written, since two runs of the input cannot be compared: {}; see --tolerance "
                            "and --skip-files",
                            comparison_.gaps.empty() ? comparison_.difference : comparison_.gaps.front()));
        }
        if (has_gpu()) original_.timing = original_.version->time();
        current_ = original_;
    }

    /// All the safe fixes, which should pass together, or else the unsafe ones of one rule, so that a large gain
    /// cannot hide another's loss.
    std::vector<Result> next_group() const {
        std::vector<Result> group;
        for (const Result& result : plan_.remaining.findings) {
            if (result.fix && wanted_(result) && !tried_.contains(identity_of(result))) group.push_back(result);
        }
        if (group.empty()) return group;
        const findings::RuleInfo* first =
            std::ranges::min(group, {}, [](const Result& result) { return result.rule->code; }).rule;
        const bool has_safe = std::ranges::any_of(group, engine::safe_fixes);
        std::erase_if(
            group, [&](const Result& result) { return has_safe ? !engine::safe_fixes(result) : result.rule != first; });
        return group;
    }

    /// Twins are fixed together, so one stands for them all, and is untested if any is.
    void set_aside_untested(std::vector<Result>& group) {
        for (const Result& result : group) {
            std::string reason = why_untested(result, current_.version->first(), session_, program_, plan_.changes);
            if (!reason.empty()) plan_.untested.emplace(identity_of(result), std::move(reason));
        }
        std::erase_if(group, [&](const Result& result) {
            if (!tried_.insert(identity_of(result)).second) return true;
            const auto untested = plan_.untested.find(identity_of(result));
            if (untested == plan_.untested.end() || !is_assuming(result)) return false;
            plan_.dropped.push_back({result, "it is untested: " + untested->second});
            return true;
        });
    }

    void try_group(std::span<const Result> group) {
        std::set<std::string> members;
        std::set<std::string> assuming;
        for (const Result& result : group) (is_assuming(result) ? assuming : members).insert(identity_of(result));
        engine::Fixed fixed = workspace_.fix({input_}, [&](const Result& result) {
            const std::string identity = identity_of(result);
            return wanted_(result) &&
                   (assuming.contains(identity) || (members.contains(identity) && !is_assuming(result)));
        });
        if (fixed.files.empty()) return;

        Changes changes = plan_.changes;
        for (const engine::FixedFile& file : fixed.files) changes[file.path] = file.after;
        announce_("Trying " + reports::count_of(group.size(), "fix", "fixes"));
        const std::string objection = judge(changes);
        if (objection.empty()) {
            for (const engine::FixedFile& file : fixed.files) workspace_.overlay().set(file.path, file.after);
            plan_.add(std::move(fixed));
        } else if (group.size() == 1) {
            plan_.dropped.push_back({group.front(), objection});
        } else {
            try_group(group.first(group.size() / 2));
            try_group(group.subspan(group.size() / 2));
        }
    }

    /// What is wrong with some changes. If nothing is, their run becomes the one to beat.
    std::string judge(const Changes& changes) {
        try {
            Tried tried{start(changes)};
            verify::Comparison comparison = verify::compare(*original_.version, *tried.version, tolerance_);
            if (!comparison.difference.empty()) return "it changes the results: " + comparison.difference;
            if (!comparison.agrees()) return "its results cannot be compared: " + comparison.gaps.front();
            if (has_gpu()) {
                tried.timing = tried.version->time();
                if (const std::string loss = slowing(tried, current_, trial_margin); !loss.empty())
                    return "it slows " + loss;
            }
            current_ = std::move(tried);
            comparison_ = std::move(comparison);
            return {};
        } catch (const verify::RunError& error) {
            return fmt::format("the program then {}", error.what());
        }
    }

    void drop_all(const std::string& reason) {
        for (const auto& [path, bytes] : std::exchange(plan_.changes, {})) workspace_.overlay().reset(path);
        for (const Result& result : std::exchange(plan_.made, {})) plan_.dropped.push_back({result, reason});
        plan_.remaining = workspace_.check({input_});
    }

    engine::Workspace& workspace_;
    const std::string& input_;
    const engine::FixFilter& wanted_;
    double tolerance_;
    const Announce& announce_;
    Plan& plan_;
    verify::Program program_;
    verify::Session session_;
    Tried original_;
    Tried current_;
    verify::Comparison comparison_;
    std::set<std::string> tried_;
};

}  // namespace

Evidence try_fixes(engine::Workspace& workspace, const std::string& input, const engine::FixFilter& wanted,
                   const verify::Settings& settings, const Announce& announce, Plan& plan) {
    return Trials(workspace, input, wanted, settings, announce, plan).run();
}

}  // namespace gpucheck::optimizer
