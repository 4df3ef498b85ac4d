#include <array>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <future>
#include <limits>
#include <map>
#include <utility>

#include "embedded/runtime/verify/driver/__init__.py.h"
#include "embedded/runtime/verify/driver/call.py.h"
#include "embedded/runtime/verify/driver/clocks.py.h"
#include "embedded/runtime/verify/driver/formats.py.h"
#include "embedded/runtime/verify/driver/hooks.py.h"
#include "embedded/runtime/verify/driver/journal.py.h"
#include "embedded/runtime/verify/driver/main.py.h"
#include "embedded/runtime/verify/driver/reach.py.h"
#include "embedded/runtime/verify/driver/record.py.h"
#include "embedded/runtime/verify/driver/steps.py.h"
#include "embedded/runtime/verify/driver/streams.py.h"
#include "embedded/runtime/verify/driver/values.py.h"
#include "engine/files/files.h"
#include "engine/files/paths.h"
#include "engine/json.h"
#include "engine/text.h"
#include "runtime/python/driver.h"
#include "runtime/verify/runner.h"

namespace gpucheck::runtime::verify {
namespace {

using engine::field;
using engine::Json;
using engine::text_field;

constexpr auto driver_modules = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"__init__.py", embedded::runtime_verify_driver___init___py},
    {"call.py", embedded::runtime_verify_driver_call_py},
    {"clocks.py", embedded::runtime_verify_driver_clocks_py},
    {"formats.py", embedded::runtime_verify_driver_formats_py},
    {"hooks.py", embedded::runtime_verify_driver_hooks_py},
    {"journal.py", embedded::runtime_verify_driver_journal_py},
    {"main.py", embedded::runtime_verify_driver_main_py},
    {"reach.py", embedded::runtime_verify_driver_reach_py},
    {"record.py", embedded::runtime_verify_driver_record_py},
    {"steps.py", embedded::runtime_verify_driver_steps_py},
    {"streams.py", embedded::runtime_verify_driver_streams_py},
    {"values.py", embedded::runtime_verify_driver_values_py},
});

std::string read_all(const std::string& path) {
    return engine::exists(path) ? engine::read_file(path, std::numeric_limits<std::size_t>::max()) : "";
}

Value::Role role_of(const Json& leaf) {
    const std::string role = text_field(leaf, "role");
    if (role == "frame") return Value::Role::Frame;
    if (role == "bytes") return Value::Role::Bytes;
    return role == "unknown" ? Value::Role::Unknown : Value::Role::Result;
}

/// Takes their numbers from the start of `doubles`.
Values read_values(const Json& leaves, std::string_view& doubles) {
    Values values;
    for (const Json& leaf : leaves) {
        Value value{.name = text_field(leaf, "name"),
                    .kind = text_field(leaf, "kind"),
                    .role = role_of(leaf),
                    .numbers = std::vector<double>(leaf.value("count", std::size_t{0})),
                    .epsilon = leaf.value("epsilon", 0.0)};
        const std::size_t bytes = value.numbers.size() * sizeof(double);
        if (bytes > doubles.size()) throw RunError("left its results half written");
        if (bytes > 0) std::memcpy(value.numbers.data(), doubles.data(), bytes);
        doubles.remove_prefix(bytes);
        values.push_back(std::move(value));
    }
    return values;
}

class PythonRunner final : public Runner {
public:
    PythonRunner(const Stage& stage, const Program& program)
        : stage_(stage), script_(program.entry), python_(find_python(stage.settings.python)) {}

    Observed observe(double rate, bool reach) override {
        const platform::TemporaryFolder folder;
        const Json request{{"mode", "observe"}, {"origin", stage_.origin}, {"rate", rate}, {"reach", reach}};
        platform::Outcome outcome = platform::run(program_command(folder, request));
        if (!outcome.succeeded()) throw RunError(describe_failure(outcome));
        Observed observed = read_record(folder);
        if (observed.run.timing.seconds.empty()) {
            // It has called `os._exit` or `exec`, which only a whole script may do.
            if (!stage_.settings.call.empty()) throw RunError("left Python before its results could be read");
            observed.run.timing.seconds = {outcome.seconds};
        }
        observed.outcome = std::move(outcome);
        return observed;
    }

    /// Some programs cannot run twice in one process, so a failure only ends the passes.
    Timing time() override {
        const platform::TemporaryFolder folder;
        const auto command = program_command(folder, {{"mode", "time"}, {"budget", stage_.settings.timeout / 2}});
        const auto running = std::async(std::launch::async, [&] { return platform::run(command); });
        while (running.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready) {
            if (!engine::exists(folder.path("reset"))) continue;
            stage_.sandbox.reset();
            std::filesystem::remove(folder.path("reset"));
        }
        stage_.sandbox.reset();
        return read_record(folder).run.timing;
    }

    std::vector<std::shared_ptr<Values>> read(const std::vector<std::string>& files) override {
        const platform::TemporaryFolder folder;
        platform::Command command = driver(folder, {{"mode", "read"}});
        for (const std::string& file : files) command.input += file + '\0';
        command.folder = folder.path();
        command.time_limit = time_limit(stage_.settings.timeout, "--timeout");
        platform::run(command);
        std::vector<std::shared_ptr<Values>> values;
        for (const Output& output : read_record(folder).run.outputs) values.push_back(output.values);
        values.resize(files.size());
        return values;
    }

    Training train(const StepLimits& limits) const {
        const platform::TemporaryFolder folder;
        const Json request{{"mode", "steps"},           {"steps", limits.steps},   {"fewest", fewest_steps},
                           {"seconds", limits.seconds}, {"linger", limits.linger}, {"reseed", limits.reseed}};
        const platform::Outcome outcome = platform::run(program_command(folder, request));
        Training training;
        const std::string record = read_all(folder.path("record"));
        for (const std::string_view line : engine::split(record, "\n")) {
            const Json note = engine::parse_json(std::string(line)).value_or(Json());
            if (note.contains("all_steps")) training.all_steps = note.value("all_steps", std::size_t{0});
            if (!note.contains("losses")) continue;
            for (const Json& loss : field(note, "losses"))
                training.losses.push_back(loss.is_number() ? loss.get<double>()
                                                           : std::numeric_limits<double>::quiet_NaN());
            field(note, "step_seconds").get_to(training.seconds);
            training.start_seconds = note.value("start_seconds", 0.0);
            training.gpu = text_field(note, "gpu");
            if (note.contains("peak_bytes")) training.peak_bytes = note.value("peak_bytes", 0.0);
        }
        const bool is_cut_short = outcome.ending == platform::Ending::TimedOut && !training.losses.empty();
        if (!outcome.succeeded() && !is_cut_short) throw RunError(describe_failure(outcome));
        return training;
    }

private:
    platform::Command driver(const platform::TemporaryFolder& folder, Json request) const {
        for (const auto& [name, source] : driver_modules) folder.write(engine::join("_gpucheck_verify", name), source);
        platform::Command command = driver_command(python_, folder, "from _gpucheck_verify.main import main\nmain()\n");
        request["call"] = stage_.settings.call;
        request["seed"] = stage_.settings.seed;
        command.arguments.insert(command.arguments.end(), {engine::compact(request), folder.path(),
                                                           stage_.sandbox.journal().folder(), stage_.sandbox.root()});
        command.environment = {{"PYTHONHASHSEED", std::to_string(stage_.settings.seed)},
                               {"PYTHONDONTWRITEBYTECODE", "1"}};
        return command;
    }

    platform::Command program_command(const platform::TemporaryFolder& folder, const Json& request) const {
        platform::Command command = driver(folder, request);
        command.arguments.insert(command.arguments.end(),
                                 {stage_.sandbox.copy_of(stage_.home), stage_.sandbox.copy_of(script_)});
        stage_.prepare(command);
        return command;
    }

    Observed read_record(const platform::TemporaryFolder& folder) const {
        Observed observed;
        Run& run = observed.run;
        const std::string record = read_all(folder.path("record"));
        const std::string numbers = read_all(folder.path("numbers"));
        std::string_view doubles = numbers;
        for (const std::string_view line : engine::split(record, "\n")) {
            const Json note = engine::parse_json(std::string(line)).value_or(Json());
            if (note.contains("output")) {
                run.outputs.push_back({.name = text_field(note, "output"),
                                       .values = std::make_shared<Values>(read_values(field(note, "values"), doubles)),
                                       .optional = field(note, "optional") == true});
            }
            if (note.contains("gap")) run.gaps.push_back(text_field(note, "gap"));
            if (note.contains("temporary")) observed.accidents.push_back(text_field(note, "temporary"));
            if (note.contains("read_clock")) run.read_clock = true;
            if (note.contains("seconds")) add_pass(note, run.timing);
            for (const auto& file : field(note, "missed").items()) {
                if (!engine::is_within(file.key(), stage_.sandbox.root())) continue;
                file.value().get_to(run.missed_lines[file.key().substr(stage_.sandbox.root().size())]);
            }
        }
        return observed;
    }

    static void add_pass(const Json& note, Timing& timing) {
        if (timing.seconds.empty()) {
            timing.gpu = text_field(note, "gpu");
            if (note.contains("peak_bytes")) timing.peak_bytes = note.value("peak_bytes", 0.0);
        }
        timing.seconds.push_back(note.value("seconds", 0.0));
    }

    const Stage& stage_;
    std::string script_;
    std::string python_;
};

}  // namespace

Training run_steps(const Stage& stage, const Program& program, const StepLimits& limits) {
    return PythonRunner(stage, program).train(limits);
}

std::unique_ptr<Runner> make_python_runner(const Stage& stage, const Program& program) {
    return std::make_unique<PythonRunner>(stage, program);
}

}  // namespace gpucheck::runtime::verify
