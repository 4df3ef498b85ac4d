#include <algorithm>
#include <memory>

#include "analyzer/ir/utf8.h"
#include "engine/workspace.h"
#include "frontends/python/parse.h"
#include "reports/diff.h"
#include "reports/report.h"
#include "tests/fuzz/targets.h"

namespace gpucheck::fuzz {
namespace {

bool parses(std::string text) {
    return frontends::python::parse(std::make_shared<const ir::Source>("a.py", std::move(text))).problems.empty();
}

/// The engine turns its own faults into notices, so that a run goes on.
void require_no_fault(const findings::Results& results) {
    for (const findings::Notice& notice : results.notices) {
        const bool is_fault = notice.message.starts_with("internal error") || notice.message.starts_with("the fix for");
        require(!is_fault, notice.message);
    }
}

void render(const findings::Results& results, std::size_t choice) {
    const reports::Format& format = reports::formats()[choice % reports::formats().size()];
    const std::string text = format.render(results, {.working_folder = "/", .repository = "/"}).text;
    require(ir::is_utf8(text), "a report is UTF-8");
    require(text.find_first_of("\x1B\a\b") == std::string::npos, "a report holds no control character");
}

}  // namespace

void python(std::string_view input) {
    engine::Options options{.isolated = true, .alone = true, .report_unused_ignores = true, .jobs = 1};
    options.overrides.selection.select = {engine::parse_selector("ALL")};
    engine::Workspace workspace(std::move(options));
    const std::string path = scratch_path("a.py");
    workspace.overlay().set(path, std::string(input));

    engine::Fixed fixed = workspace.fix({path}, engine::all_fixes);
    require_no_fault(fixed.remaining);
    for (engine::FixedFile& file : fixed.files) {
        require(!parses(file.before) || parses(file.text), "fixed code parses");
        require(!reports::unified_diff("a.py", file.before, file.after).empty(), "a fix changes the file");
        fixed.remaining.append({.findings = std::move(file.fixed)});
    }
    render(fixed.remaining, input.size());
}

}  // namespace gpucheck::fuzz
