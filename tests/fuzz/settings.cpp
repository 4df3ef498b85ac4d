#include <stdexcept>

#include "engine/config/baseline.h"
#include "engine/config/config.h"
#include "engine/config/requirements.h"
#include "engine/errors.h"
#include "engine/files/git_output.h"
#include "engine/files/glob.h"
#include "frontends/clang/compile_commands.h"
#include "tests/fuzz/targets.h"

namespace gpucheck::fuzz {
namespace {

namespace cpp = frontends::cpp;

void check_config(const std::string& path) {
    may_refuse<engine::UsageError>([&] {
        const auto config = engine::read_config(path, "/project");
        if (config) config->exclude.covers("/project/src/a.py");
    });
}

void check_globs(std::string_view input) {
    engine::Globs globs("/project");
    globs.add_lines(input);
    require(!globs.covers("/elsewhere/a.py"), "patterns apply only below their folder");
    globs.covers("/project/src/models/a.py");
    globs.covers("/project/" + std::string(input.substr(input.rfind('\n') + 1, 64)));
}

void check_build(const std::string& path, std::string_view input) {
    may_refuse<std::runtime_error>([&] { cpp::CompileCommands(path).flags_for("/project/src/a.cu"); });
    cpp::read_flags(cpp::split_command(input), scratch_path(""));
}

void check_git(std::string_view input) {
    may_refuse<engine::UsageError>([&] { engine::read_changes(input); });
    for (std::size_t left = input.size(); engine::take_blob(input); left = input.size())
        require(input.size() < left, "reading a blob moves on");
}

}  // namespace

void settings(std::string_view input) {
    const std::string path = write_scratch("input.json", input);
    check_config(path);
    check_config(write_scratch("pyproject.toml", input));
    check_globs(input);
    engine::parse_requirement(input, "torch");
    may_refuse<engine::UsageError>([&] { engine::Baseline::read(path); });
    check_build(path, input);
    check_git(input);
}

}  // namespace gpucheck::fuzz
