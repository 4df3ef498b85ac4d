#include "cli/server/actions.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "cli/command.h"
#include "engine/config/suppressions.h"
#include "reports/line_diff.h"

namespace gpucheck::cli::server {
namespace {

using findings::Edit;
using findings::Result;

Action fix_of(const Result& result) {
    const findings::Fix& fix = *result.fix;
    const bool safe = fix.safety == findings::Safety::Safe;
    const std::string title = safe ? fmt::format("{}: {}", result.rule->code, fix.title)
                                   : fmt::format("{} (unsafe): {} ({})", result.rule->code, fix.title, fix.assumption);
    Action action{title, quick_fix_kind, fix.edits, &result, safe};
    std::ranges::stable_sort(action.edits, {}, &Edit::span);
    return action;
}

std::optional<Action> silencer_of(const Result& result, const ir::Source& text) {
    const auto comment = engine::ignore_comment(result, result.rule->code, text);
    if (!comment) return std::nullopt;
    return Action{fmt::format("{}: Ignore on this line", result.rule->code), quick_fix_kind, {*comment}, &result};
}

std::vector<std::string_view> lines_of(const ir::Source& source) {
    std::vector<std::string_view> lines;
    for (std::uint32_t line = 1; line <= source.line_count(); ++line)
        lines.push_back(source.text(source.full_line(line)));
    return lines;
}

}  // namespace

std::vector<Action> quick_fixes(const Buffer& buffer, ir::Span span) {
    const ir::Source& text = *buffer.text();
    std::vector<Action> fixes;
    std::vector<Action> silencers;
    for (const Result& result : buffer.shown()) {
        const ir::Span own = result.place.span;
        if (text.line_of(own.end) < text.line_of(span.begin) || text.line_of(span.end) < text.line_of(own.begin))
            continue;
        if (result.fix && result.fix->helper.empty()) fixes.push_back(fix_of(result));
        if (auto silencer = silencer_of(result, text)) silencers.push_back(std::move(*silencer));
    }
    std::ranges::move(silencers, std::back_inserter(fixes));
    return fixes;
}

Action fix_all(const ir::Source& text, std::string fixed) {
    const ir::Source after(text.path(), std::move(fixed));
    Action action{fmt::format("Make every safe fix of {}", program_name), fix_all_kind};
    std::vector<Edit>& edits = action.edits;
    std::uint32_t at = 0;
    for (const reports::DiffRow& row : reports::compare_lines(lines_of(text), lines_of(after))) {
        if (row.sign != ' ' && (edits.empty() || edits.back().span.end != at)) edits.push_back({{at, at}});
        if (row.sign != '+') at += static_cast<std::uint32_t>(row.line.size());
        if (row.sign == '+') edits.back().text += row.line;
        if (row.sign == '-') edits.back().span.end = at;
    }
    return action;
}

}  // namespace gpucheck::cli::server
