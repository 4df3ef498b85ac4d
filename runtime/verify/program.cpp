#include "runtime/verify/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "engine/errors.h"
#include "engine/files/paths.h"
#include "runtime/python/driver.h"
#include "runtime/verify/training.h"

namespace gpucheck::runtime::verify {
namespace {

using engine::UsageError;

bool is_compiled(std::string_view path) {
    return path.ends_with(".cu") || path.ends_with(".cpp") || path.ends_with(".cc") || path.ends_with(".cxx");
}

std::vector<std::string> sources_in(const std::string& folder) {
    std::vector<std::string> sources;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        const std::string path = entry.path().string();
        if (path.ends_with(".py") || is_compiled(path)) sources.push_back(path);
    }
    std::ranges::sort(sources);
    return sources;
}

std::string find_entry(const std::string& path, const std::string& entry) {
    if (!engine::exists(path)) throw UsageError(fmt::format("{}: no such file or folder", path));
    if (!engine::is_folder(path)) return path;
    std::string named = engine::join(path, entry.empty() ? "main.py" : entry);
    if (engine::exists(named)) return named;
    if (!entry.empty()) throw UsageError(fmt::format("--entry: there is no {}", named));
    const auto sources = sources_in(path);
    if (sources.size() == 1 || (!sources.empty() && std::ranges::all_of(sources, is_compiled))) return sources.front();
    throw UsageError(fmt::format("{}: there is no main.py; name the file to run with --entry", path));
}

}  // namespace

void Settings::validate() const {
    time_limit(timeout, "--timeout");
    if (!(tolerance >= 0) || tolerance >= 1) throw UsageError("--tolerance must be at least 0 and below 1");
    if (steps != 0 && steps < static_cast<int>(fewest_steps))
        throw UsageError(fmt::format("--steps must be at least {}", fewest_steps));
    if (seed < 0) throw UsageError("--seed must not be negative");
}

Program::Program(const std::string& path, const Settings& settings)
    : entry(engine::resolve_path(find_entry(path, settings.entry))) {
    folder = engine::is_folder(path) ? engine::resolve_path(path) : std::string(engine::parent_of(entry));
    if (is_python()) return;
    if (!is_compiled(entry))
        throw UsageError(fmt::format("{}: only Python scripts and CUDA programs can be run", path));
    if (!settings.call.empty()) throw UsageError("--call works only with Python");
    if (engine::is_folder(path) && settings.entry.empty()) {
        std::ranges::copy_if(sources_in(folder), std::back_inserter(sources), is_compiled);
    } else {
        sources.push_back(entry);
    }
}

}  // namespace gpucheck::runtime::verify
