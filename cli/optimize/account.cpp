#include "cli/optimize/account.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/files/paths.h"
#include "reports/ranking.h"
#include "reports/wording.h"

namespace gpucheck::cli {
namespace {

using findings::Result;
using optimizer::Destination;
using optimizer::Dropped;
using optimizer::Plan;
using reports::count_of;
using reports::printable;
using reports::Style;

std::string detail(std::string_view label, std::string_view text) {
    return text.empty() ? "" : fmt::format("      {}: {}\n", label, printable(text));
}

class Account {
public:
    Account(const Destination& destination, const reports::Context& context)
        : destination_(destination), context_(context) {}

    std::string made(const Result& result, const Plan& plan) const {
        const auto untested = plan.untested.find(optimizer::identity_of(result));
        const findings::Fix fix = result.fix.value_or(findings::Fix());
        return entry(result.place.file->path, result, fix.title) +
               detail(engine::safe_fixes(result) ? "note" : "unsafe", fix.assumption) +
               detail("untested", untested == plan.untested.end() ? "" : untested->second);
    }

    std::string dropped(const Dropped& dropped) const {
        const Result& result = dropped.finding;
        return entry(result.place.file->path, result, result.fix.value_or(findings::Fix()).title) +
               detail("why", dropped.reason);
    }

    std::string withheld(const Result& result) const {
        const findings::Fix fix = result.fix.value_or(findings::Fix());
        return entry(destination_.copy_of(result.place.file->path), result, fix.title) +
               detail("unsafe", fix.assumption);
    }

    std::string remaining(const Result& result) const {
        const std::string& path = result.place.file->path;
        const bool copied = engine::is_within(path, destination_.input());
        return entry(copied ? destination_.copy_of(path) : path, result, result.message) +
               detail("help", result.remedy);
    }

    std::string heading(std::string_view title, std::size_t count) const {
        return count == 0 ? "" : context_.paint(Style::Strong, fmt::format("{} ({}):", title, count)) + "\n";
    }

    std::string shown(const std::string& path) const {
        return printable(reports::relative_path(path, context_.working_folder));
    }

private:
    std::string entry(const std::string& path, const Result& result, std::string_view text) const {
        return fmt::format("  {}: {} {}\n", reports::describe_position(shown(path), result.place.begin()),
                           context_.paint(reports::style_of(result.level), result.rule->code), printable(text));
    }

    const Destination& destination_;
    const reports::Context& context_;
};

}  // namespace

std::string render_gains(const std::vector<optimizer::Gain>& gains) {
    std::string text;
    for (const optimizer::Gain& gain : gains)
        text += fmt::format("{:13}{:.2f}x {}\n", text.empty() ? "Gains:" : "", gain.speed_up, printable(gain.change));
    return text;
}

std::string render_account(const Plan& plan, const Destination& destination, const reports::Context& context) {
    const Account account(destination, context);
    std::string text = account.heading("Changed", plan.made.size());
    for (const Result& result : plan.made) text += account.made(result, plan);
    text += account.heading("Dropped", plan.dropped.size());
    for (const Dropped& dropped : plan.dropped) text += account.dropped(dropped);
    text += account.heading("Not made, since they rest on an assumption; --verify can try them", plan.withheld.size());
    for (const Result& result : plan.withheld) text += account.withheld(result);
    text += account.heading("Left for you", plan.remaining.findings.size());
    for (const Result* result : reports::worst_first(plan.remaining)) text += account.remaining(*result);

    if (!text.empty()) text += "\n";
    for (const auto& [path, bytes] : plan.changes) {
        const auto is_fixed = [&path = path](const Result& result) { return result.place.file->path == path; };
        if (std::ranges::none_of(plan.made, is_fixed))
            text += fmt::format("Wrote {}, which the new code imports.\n", account.shown(destination.copy_of(path)));
    }
    if (plan.made.empty()) return text + fmt::format("Wrote {}, unchanged.\n", account.shown(destination.output()));
    const auto safe = static_cast<std::size_t>(std::ranges::count_if(plan.made, engine::safe_fixes));
    return text + fmt::format("Wrote {} with {} ({} safe, {} unsafe).\n", account.shown(destination.output()),
                              count_of(plan.made.size(), "fix", "fixes"), safe, plan.made.size() - safe);
}

}  // namespace gpucheck::cli
