// The plain JSON formats: our own, GitLab's Code Quality and reviewdog's.
#include <algorithm>
#include <cstdint>
#include <string>

#include "reports/json_writer.h"
#include "reports/profile_json.h"
#include "reports/report.h"
#include "reports/wording.h"

namespace gpucheck::reports {
namespace {

using findings::Level;
using findings::Place;
using findings::Result;

/// Raised only when a field is removed or changes its meaning.
constexpr int json_version = 1;

Json own_position(findings::Position position) { return {{"line", position.line}, {"column", position.column}}; }

Json own_cell(findings::Position position) { return position.cell == 0 ? Json() : Json(position.cell); }

Json own_range(const Place& place) {
    return {
        {"cell", own_cell(place.begin())}, {"start", own_position(place.begin())}, {"end", own_position(place.end())}};
}

Json own_place(const Place& place, const Context& context) {
    Json json{{"path", relative_path(place.file->path, context.working_folder)}};
    json.update(own_range(place));
    return json;
}

Json own_fix(const Result& result) {
    if (!result.fix) return nullptr;
    Json edits = Json::array();
    for (const findings::Edit& edit : result.fix->edits) {
        edits.push_back(own_range({result.place.file, edit.span}));
        edits.back()["text"] = edit.text;
    }
    Json json{{"title", result.fix->title},
              {"safety", name_of(result.fix->safety)},
              {"assumption", result.fix->assumption},
              {"edits", edits}};
    if (!result.fix->helper.empty()) json["helper"] = result.fix->helper + ".py";
    return json;
}

Json own_estimate(const findings::Estimate& estimate) {
    if (estimate.text.empty()) return nullptr;
    return {{"seconds", estimate.seconds}, {"share", estimate.share}, {"text", estimate.text}};
}

Json own_finding(const Result& result, const Context& context) {
    Json json{{"code", result.rule->code}, {"name", result.rule->name}, {"level", findings::name_of(result.level)}};
    json.update(own_place(result.place, context));
    json["message"] = result.message;
    json["remedy"] = result.remedy;
    json["cost"] = result.rule->cost;
    json["estimate"] = own_estimate(result.estimate);
    json["chain"] = Json::array();
    for (const findings::Step& step : result.chain) {
        json["chain"].push_back(own_place(step.place, context));
        json["chain"].back()["message"] = step.text;
    }
    json["fix"] = own_fix(result);
    json["fingerprint"] = result.fingerprint;
    if (context.profile != nullptr) json["measured"] = cost_json(context.profile->costs.at(result.fingerprint));
    return json;
}

Json own_notice(const findings::Notice& notice, const Context& context) {
    return {{"level", notice.kind == findings::Notice::Kind::Warning ? "warning" : "error"},
            {"path", notice.path.empty() ? Json() : Json(relative_path(notice.path, context.working_folder))},
            {"cell", own_cell(notice.position.value_or(findings::Position()))},
            {"start", notice.position ? own_position(*notice.position) : Json()},
            {"message", notice.message}};
}

std::string_view by_level(Level level, std::string_view error, std::string_view warning, std::string_view note) {
    if (level == Level::Error) return error;
    return level == Level::Warning ? warning : note;
}

/// reviewdog counts columns in bytes.
Json reviewdog_range(const Place& place) {
    if (!place.file->cells.empty()) return {{"start", {{"line", stored_region(place).line}}}};
    const ir::Source& source = *place.file->source;
    const auto position = [&](std::uint32_t offset) {
        const std::uint32_t line = source.line_of(offset);
        return Json{{"line", line}, {"column", offset - source.line(line).begin + 1}};
    };
    return {{"start", position(place.span.begin)}, {"end", position(place.span.end)}};
}

Json reviewdog_location(const Place& place, const Context& context) {
    return {{"path", relative_path(place.file->path, context.repository)}, {"range", reviewdog_range(place)}};
}

/// Each suggestion is accepted by itself, so a fix must be one suggestion that covers all of its edits.
Json reviewdog_suggestion(const Place& place, std::vector<findings::Edit> edits) {
    std::ranges::stable_sort(edits, {}, &findings::Edit::span);
    ir::Span covered{edits.front().span.begin, edits.front().span.begin};
    std::string text;
    for (const findings::Edit& edit : edits) {
        text += place.file->source->text({covered.end, edit.span.begin});
        text += edit.text;
        covered.end = edit.span.end;
    }
    return {{"range", reviewdog_range({place.file, covered})}, {"text", text}};
}

Json reviewdog_diagnostic(const Result& result, const Context& context) {
    Json json{{"message", full_message(result)},
              {"location", reviewdog_location(result.place, context)},
              {"severity", by_level(result.level, "ERROR", "WARNING", "INFO")},
              {"code", {{"value", result.rule->code}}}};
    for (const findings::Step& step : result.chain) {
        json["related_locations"].push_back(
            {{"message", step.text}, {"location", reviewdog_location(step.place, context)}});
    }
    if (result.fix && result.fix->helper.empty() && context.applies(result) && result.place.file->cells.empty()) {
        json["suggestions"].push_back(reviewdog_suggestion(result.place, result.fix->edits));
    }
    return json;
}

}  // namespace

Report render_json(const findings::Results& results, const Context& context) {
    Json json{{"version", json_version},
              {"files_checked", results.files_checked},
              {"findings", Json::array()},
              {"notices", Json::array()}};
    for (const Result& result : results.findings) json["findings"].push_back(own_finding(result, context));
    for (const findings::Notice& notice : results.notices) json["notices"].push_back(own_notice(notice, context));
    if (context.profile != nullptr) json["profile"] = profile_json(context);
    return {to_text(json)};
}

Report render_gitlab(const findings::Results& results, const Context& context) {
    Json issues = Json::array();
    for (const Result& result : results.findings) {
        const Region region = stored_region(result.place);
        const Json location{{"path", relative_path(result.place.file->path, context.repository)},
                            {"lines", {{"begin", region.line}, {"end", region.end_line}}}};
        issues.push_back({{"description", full_message(result)},
                          {"check_name", result.rule->code},
                          {"fingerprint", result.fingerprint},
                          {"severity", by_level(result.level, "critical", "major", "info")},
                          {"location", location}});
    }
    return {to_text(issues)};
}

Report render_rdjson(const findings::Results& results, const Context& context) {
    Json json{{"source", {{"name", "gpu-code-checker"}}}, {"diagnostics", Json::array()}};
    for (const Result& result : results.findings) json["diagnostics"].push_back(reviewdog_diagnostic(result, context));
    return {to_text(json)};
}

}  // namespace gpucheck::reports
