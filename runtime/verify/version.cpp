#include "runtime/verify/version.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <limits>
#include <set>

#include "analyzer/ir/utf8.h"
#include "engine/files/files.h"
#include "engine/files/glob.h"
#include "engine/files/paths.h"
#include "engine/text.h"
#include "runtime/python/driver.h"

namespace gpucheck::runtime::verify {
namespace {

namespace fs = std::filesystem;

/// Slower, so that a time limit which the first run did not meet is not met now.
constexpr double another_rate = 0.37;

std::vector<std::string> folders_of(const std::vector<Program>& programs) {
    std::vector<std::string> folders{engine::working_folder()};
    for (const Program& program : programs) {
        folders.push_back(program.folder);
        // It may be a link to somewhere else.
        if (!engine::is_within(program.entry, program.folder)) folders.emplace_back(engine::parent_of(program.entry));
    }
    return folders;
}

std::shared_ptr<Values> described(std::string kind, Value::Role role = Value::Role::Result) {
    return std::make_shared<Values>(Values{{.kind = std::move(kind), .role = role}});
}

/// Two versions may each write beside themselves, or under their own names.
std::string alias_of(const std::string& path, const Program& program) {
    std::string name(engine::name_of(path));
    engine::replace_all(name, fs::path(program.entry).stem().string(), "<script>");
    const std::string_view folder = engine::parent_of(path);
    return engine::join(engine::is_within(folder, program.folder)
                            ? engine::join("<folder>", engine::relative_to(folder, program.folder))
                            : folder,
                        name);
}

/// Runs something on a copy with some changes, and resets the copy.
template <typename Action>
auto in_sandbox(Sandbox& sandbox, const Changes& changes, Action action) {
    sandbox.apply(changes);
    try {
        auto result = action();
        sandbox.reset();
        return result;
    } catch (const RunError& error) {
        sandbox.reset();
        std::string message = error.what();
        engine::replace_all(message, sandbox.root(), "");
        throw RunError(message);
    }
}

}  // namespace

void Stage::prepare(platform::Command& command) const {
    for (const auto& [name, value] : platform::environment()) {
        if (std::string moved = sandbox.moved(value); moved != value) command.environment[name] = std::move(moved);
    }
    for (const std::string& argument : settings.arguments) command.arguments.push_back(sandbox.moved(argument));
    command.environment["PWD"] = command.folder = sandbox.copy_of(engine::working_folder());
    command.time_limit = time_limit(settings.timeout, "--timeout");
}

Session::Session(const Settings& settings, const std::vector<Program>& programs)
    : sandbox_(folders_of(programs)),
      stage_{settings, sandbox_, std::string(engine::parent_of(programs.front().entry)), std::time(nullptr)} {
    for (const Program& program : programs) {
        if (programs.front().entry == programs.back().entry) break;
        names_.emplace_back(program.entry, "<script>");
        names_.emplace_back(engine::name_of(program.entry), "<script>");
        if (programs.front().folder != programs.back().folder) names_.emplace_back(program.folder, "<folder>");
    }
    std::ranges::stable_sort(names_, std::greater(), [](const auto& name) { return name.first.size(); });
}

std::string Session::neutral(std::string text, const std::vector<std::string>& accidents) const {
    engine::replace_all(text, sandbox_.root(), "");
    for (const std::string& accident : accidents) engine::replace_all(text, accident, "<temporary>");
    for (const auto& [name, stand_in] : names_) engine::replace_all(text, name, stand_in);
    return text;
}

Run Session::collect(Observed observed, const Program& program, Runner& runner) {
    Run& run = observed.run;
    run.outputs.push_back({.name = "standard output", .text = std::move(observed.outcome.output)});
    run.outputs.push_back({.name = "standard error", .text = std::move(observed.outcome.errors)});
    if (observed.outcome.truncated) run.gaps.emplace_back("the program prints more than can be kept");
    add_files(observed, program, runner);
    for (Output& output : run.outputs) {
        output.text = neutral(std::move(output.text), observed.accidents);
        if (!output.values) continue;
        for (Value& value : *output.values) value.kind = neutral(std::move(value.kind), observed.accidents);
    }
    return std::move(run);
}

void Session::add_files(Observed& observed, const Program& program, Runner& runner) {
    const std::string here = engine::working_folder();
    engine::Globs skipped(here);
    for (const std::string& pattern : stage_.settings.skipped_files) skipped.add(pattern);
    std::vector<std::string> unread;
    std::vector<std::shared_ptr<Values>> unread_values;
    std::set<std::string> names;
    for (const Written& file : sandbox_.written()) {
        const fs::file_status status = fs::symlink_status(file.place);
        const bool is_implied = fs::is_directory(status) && !fs::is_empty(file.place);
        if (is_implied || skipped.covers(file.path) || skipped.verdict(file.path, fs::is_directory(status)) == true ||
            file.path.find("/__pycache__/") != std::string::npos || file.path.ends_with("/.git/index"))
            continue;
        Output output{.name = engine::is_within(file.path, here) ? engine::relative_to(file.path, here) : file.path,
                      .alias = alias_of(file.path, program)};
        for (const std::string& accident : observed.accidents) {
            engine::replace_all(output.name, accident, "<temporary>");
            engine::replace_all(output.alias, accident, "<temporary>");
        }
        while (!names.insert(output.name).second) output.name += " (another)";
        if (fs::is_symlink(status)) {
            output.values = described("a link to " + fs::read_symlink(file.place).string());
        } else if (!fs::is_regular_file(status)) {
            output.values =
                described(fs::exists(status) ? "an empty folder or a special file" : "removed", Value::Role::Frame);
        } else if (std::string bytes = engine::read_file(file.place, std::numeric_limits<std::size_t>::max());
                   bytes.find('\0') == std::string::npos && ir::is_utf8(bytes)) {
            output.text = std::move(bytes);
        } else if (const std::string hash = engine::hash_of(bytes); !(output.values = files_read_[hash].lock())) {
            output.values = described(fmt::format("{} bytes with the hash {}", bytes.size(), hash.substr(0, 16)),
                                      Value::Role::Bytes);
            files_read_[hash] = output.values;
            unread.push_back(file.place);
            unread_values.push_back(output.values);
        }
        observed.run.outputs.push_back(std::move(output));
    }
    if (unread.empty()) return;
    const auto read = runner.read(unread);
    for (std::size_t i = 0; i < read.size(); ++i) {
        if (read[i]) *unread_values[i] = std::move(*read[i]);
    }
}

Training train(Session& session, const Program& program, const Changes& changes, const StepLimits& limits) {
    return in_sandbox(session.stage().sandbox, changes, [&] { return run_steps(session.stage(), program, limits); });
}

Version::Version(Session& session, Program program, Changes changes, bool note_reach)
    : session_(session), program_(std::move(program)), changes_(std::move(changes)) {
    session_.stage().sandbox.apply(changes_);
    runner_ = (program_.is_python() ? make_python_runner : make_cuda_runner)(session_.stage(), program_);
    first_ = run(1, note_reach);
}

Run Version::run(double rate, bool note_reach) {
    return in_sandbox(session_.stage().sandbox, changes_, [&] {
        Observed observed = runner_->observe(rate, note_reach);
        longest_run_ = std::max(longest_run_, observed.outcome.seconds);
        return session_.collect(std::move(observed), program_, *runner_);
    });
}

const Run* Version::run_once(double rate, std::optional<std::unique_ptr<Run>>& kept) {
    try {
        if (!kept) kept = std::make_unique<Run>(run(rate, false));
    } catch (const RunError&) {
        kept = nullptr;
    }
    return kept->get();
}

const Run* Version::again() { return run_once(1, again_); }

const Run* Version::at_another_rate() { return run_once(another_rate, at_another_rate_); }

Timing Version::time() {
    // There would be no time for a second pass.
    if (longest_run_ > session_.stage().settings.timeout / 4) return first_.timing;
    session_.stage().sandbox.apply(changes_);
    Timing timing = runner_->time();
    return timing.seconds.empty() ? first_.timing : timing;
}

}  // namespace gpucheck::runtime::verify
