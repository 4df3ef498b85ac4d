// SARIF 2.1.0, with what GitHub code scanning asks for on top of it.
#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "reports/json_writer.h"
#include "reports/profile.h"
#include "reports/profile_json.h"
#include "reports/report.h"
#include "reports/rule_page.h"
#include "reports/wording.h"

namespace gpucheck::reports {
namespace {

using findings::Notice;
using findings::Place;
using findings::Result;

/// GitHub shows no more results than this, and rejects a file that has five times as many.
constexpr std::size_t most_results_shown = 5'000;
constexpr std::size_t most_results = 25'000;
constexpr std::string_view root_id = "%SRCROOT%";

/// Single braces would be placeholders.
std::string with_literal_braces(std::string_view text) {
    std::string escaped;
    for (const char c : text) escaped.append(c == '{' || c == '}' ? 2 : 1, c);
    return escaped;
}

/// Quoted code such as `layers[i](x)` would read as a link, and SARIF has no escape for that.
std::string plain(std::string_view text) {
    std::string escaped = with_literal_braces(text);
    for (auto at = escaped.find("]("); at != std::string::npos; at = escaped.find("](", at))
        escaped.insert(at + 1, " ");
    return escaped;
}

Json message(std::string_view text) { return {{"text", plain(text)}}; }

Json artifact(const std::string& path, const Context& context) {
    const std::string relative = relative_path(path, context.repository);
    if (relative.starts_with('/')) return {{"uri", "file://" + percent_encoded(relative)}};
    return {{"uri", percent_encoded(relative)}, {"uriBaseId", root_id}};
}

Json region(const Place& place) {
    const Region at = stored_region(place);
    return {{"startLine", at.line}, {"startColumn", at.column}, {"endLine", at.end_line}, {"endColumn", at.end_column}};
}

Json location(const Place& place, const Context& context, std::string_view words = {}) {
    Json json{
        {"physicalLocation", {{"artifactLocation", artifact(place.file->path, context)}, {"region", region(place)}}}};
    if (!words.empty()) json["message"] = message(words);
    return json;
}

Json describe_rule(const findings::RuleInfo& rule) {
    const std::string page = with_literal_braces(render_rule_page(rule));
    const std::string_view level = findings::name_of(rule.level);
    const std::string description = fmt::format("{}. Cost: {}.", rule.summary, rule.cost);
    return {{"id", rule.code},
            {"name", rule.name},
            {"shortDescription", message(rule.summary)},
            {"fullDescription", message(description)},
            {"help", {{"text", page}, {"markdown", page}}},
            {"defaultConfiguration", {{"enabled", rule.on_by_default}, {"level", level}}},
            {"properties",
             {{"tags", Json::array({"performance", "gpu"})},
              {"precision", "high"},
              {"problem.severity", rule.level == findings::Level::Note ? "recommendation" : level}}}};
}

/// The chain, as a path to step through and as places that the message links to.
void add_chain(const Result& result, const Context& context, Json& json) {
    Json steps = Json::array();
    std::string links;
    for (const findings::Step& step : result.chain) {
        Json related = location(step.place, context, step.text);
        steps.push_back({{"location", related}});
        related["id"] = steps.size();
        json["relatedLocations"].push_back(related);
        links += fmt::format("{}{} ([line {}]({}))", links.empty() ? " Why: " : "; ", plain(step.text),
                             step.place.begin().line, steps.size());
    }
    steps.push_back({{"location", location(result.place, context, result.message)}});
    json["codeFlows"][0]["threadFlows"][0]["locations"] = steps;
    json["message"]["text"].get_ref<std::string&>() += links + ".";
}

Json describe_fix(const findings::Fix& fix, const Place& place, const Context& context) {
    Json change{{"artifactLocation", artifact(place.file->path, context)}};
    std::vector<findings::Edit> edits = fix.edits;
    std::ranges::stable_sort(edits, {}, &findings::Edit::span);
    for (const findings::Edit& edit : edits) {
        change["replacements"].push_back(
            {{"deletedRegion", region({place.file, edit.span})}, {"insertedContent", {{"text", edit.text}}}});
    }
    const bool safe = fix.safety == findings::Safety::Safe;
    return {{"description", message(safe ? fix.title : fmt::format("{} (unsafe: {})", fix.title, fix.assumption))},
            {"artifactChanges", Json::array({change})},
            {"properties", {{"safety", name_of(fix.safety)}}}};
}

void add_cost(const findings::Cost& cost, const findings::Profile& profile, Json& json) {
    json["message"]["text"].get_ref<std::string&>() += fmt::format(" Profile: {}.", describe_cost(cost, profile));
    json["properties"]["measured"] = cost_json(cost);
}

Json describe_result(const Result& result, const Context& context) {
    const auto rule = std::ranges::find(context.rules, result.rule->code, &findings::RuleInfo::code);
    Json json{{"ruleId", result.rule->code},
              {"ruleIndex", rule == context.rules.end() ? -1 : rule - context.rules.begin()},
              {"level", findings::name_of(result.level)},
              {"message", message(full_message(result))},
              {"locations", Json::array({location(result.place, context)})},
              {"partialFingerprints", {{"gpuCodeChecker/v1", result.fingerprint}}}};
    if (!result.chain.empty()) add_chain(result, context, json);
    if (context.profile != nullptr) add_cost(context.profile->costs.at(result.fingerprint), *context.profile, json);
    // A notebook's edits refer to its cells, not to the JSON in the file.
    if (result.fix && result.fix->helper.empty() && result.place.file->cells.empty()) {
        json["fixes"].push_back(describe_fix(*result.fix, result.place, context));
    }
    return json;
}

/// Every notice is a warning, since one error would declare the whole run void.
Json describe_invocation(const findings::Results& results, const Context& context) {
    Json json{{"executionSuccessful", results.files_checked > 0 || !results.has(Notice::Kind::Failure)}};
    for (const Notice& notice : results.notices) {
        Json entry{{"level", "warning"}, {"message", message(describe_notice(notice, context.repository))}};
        if (!notice.path.empty()) {
            entry["locations"][0]["physicalLocation"]["artifactLocation"] = artifact(notice.path, context);
        }
        json["toolExecutionNotifications"].push_back(entry);
    }
    return json;
}

}  // namespace

Report render_sarif(const findings::Results& results, const Context& context) {
    Report report;
    std::vector<const Result*> chosen = in_order_of_need(results, context);
    if (chosen.size() > most_results) {
        report.warning = fmt::format("left out the {} mildest of {} findings: GitHub rejects more than {}",
                                     chosen.size() - most_results, chosen.size(), most_results);
        chosen.resize(most_results);
    } else if (chosen.size() > most_results_shown) {
        report.warning =
            fmt::format("GitHub shows only the worst {} of these {} findings", most_results_shown, chosen.size());
    } else {
        // They all point into one vector, so this restores the order by place.
        std::ranges::sort(chosen);
    }

    Json driver{{"name", "gpu-code-checker"},
                {"version", context.version},
                {"semanticVersion", context.version},
                {"rules", Json::array()}};
    for (const findings::RuleInfo& rule : context.rules) driver["rules"].push_back(describe_rule(rule));
    Json run{{"tool", {{"driver", driver}}},
             {"invocations", Json::array({describe_invocation(results, context)})},
             {"columnKind", "unicodeCodePoints"},
             {"newlineSequences", Json::array({"\r\n", "\n", "\r"})},
             {"originalUriBaseIds", {{root_id, {{"description", message("The root of the repository.")}}}}},
             {"results", Json::array()}};
    for (const Result* result : chosen) run["results"].push_back(describe_result(*result, context));
    if (context.profile != nullptr) run["properties"]["profile"] = profile_json(context);
    Json log{{"$schema", "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"},
             {"version", "2.1.0"}};
    log["runs"].push_back(std::move(run));
    report.text = to_text(log);
    return report;
}

}  // namespace gpucheck::reports
