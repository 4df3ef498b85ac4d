#include "frontends/clang/compile_commands.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "frontends/clang/library_versions.h"

namespace gpucheck::frontends::cpp {
namespace {

namespace fs = std::filesystem;

constexpr int deepest_response_file = 4;

enum class Meaning : std::uint8_t { Folder, Header, Define, Undefine, ResponseFile, HostFlags, Architecture, Nothing };

struct Option {
    std::string_view name;
    Meaning meaning;
};

/// An option's value is the next argument, or follows it directly or after `=`. The first that fits is taken.
constexpr auto options = std::to_array<Option>({
    {"-include-pch", Meaning::Nothing},
    {"--include-path", Meaning::Folder},
    {"--system-include", Meaning::Folder},
    {"-isystem", Meaning::Folder},
    {"-iquote", Meaning::Folder},
    {"-idirafter", Meaning::Folder},
    {"-I", Meaning::Folder},
    {"--pre-include", Meaning::Header},
    {"-include", Meaning::Header},
    {"--define-macro", Meaning::Define},
    {"-D", Meaning::Define},
    {"--undefine-macro", Meaning::Undefine},
    {"-U", Meaning::Undefine},
    {"--options-file", Meaning::ResponseFile},
    {"-optf", Meaning::ResponseFile},
    {"@", Meaning::ResponseFile},
    {"--compiler-options", Meaning::HostFlags},
    {"-Xcompiler", Meaning::HostFlags},
    {"--generate-code", Meaning::Architecture},
    {"-gencode", Meaning::Architecture},
    {"--gpu-architecture", Meaning::Architecture},
    {"-arch", Meaning::Architecture},
    {"--cuda-gpu-arch", Meaning::Architecture},
    {"--offload-arch", Meaning::Architecture},
});

/// Where a compiler looks last, without being told. TensorRT's and cuDNN's packages put their headers there.
constexpr auto system_folders =
    std::to_array<const char*>({"/usr/include", "/usr/include/x86_64-linux-gnu", "/usr/include/aarch64-linux-gnu"});

/// 86 for `sm_86` and `arch=compute_86`; 0 for `native` and the like.
unsigned capability_of(std::string_view architecture) {
    architecture.remove_prefix(architecture.find('_') + 1);
    std::uint16_t number = 0;
    std::from_chars(architecture.data(), architecture.data() + architecture.size(), number);
    return number;
}

std::string resolve(const std::string& folder, const std::string& path) {
    std::error_code error;
    const fs::path joined = (fs::path(folder) / path).lexically_normal();
    const fs::path real = fs::weakly_canonical(joined, error);
    return (error ? joined : real).string();
}

std::optional<std::string> read_file(const std::string& path) {
    std::error_code error;
    if (!fs::is_regular_file(path, error)) return std::nullopt;
    std::ifstream file(path, std::ios::binary);
    if (!file) return std::nullopt;
    return std::string(std::istreambuf_iterator<char>(file), {});
}

class FlagReader {
public:
    FlagReader(std::string folder, bool is_nvcc) : folder_(std::move(folder)), is_nvcc_(is_nvcc) {}

    void read(const std::vector<std::string>& arguments, int depth) {
        for (std::size_t at = 0; at < arguments.size() && depth <= deepest_response_file; ++at) {
            const std::string& argument = arguments[at];
            const auto* const option =
                std::ranges::find_if(options, [&](Option one) { return argument.starts_with(one.name); });
            if (option == options.end()) continue;
            std::string value = argument.substr(option->name.size());
            if (value.starts_with('=')) value.erase(0, 1);
            if (value.empty() && at + 1 < arguments.size()) value = arguments[++at];
            // nvcc takes a list wherever it takes a value.
            std::istringstream list(value);
            for (std::string item; std::getline(list, item, is_nvcc_ ? ',' : '\0');)
                apply(option->meaning, item, depth);
        }
    }

    CompileFlags flags;
    unsigned capability = 0;  ///< The highest that is compiled for.

private:
    void apply(Meaning meaning, const std::string& value, int depth) {
        if (value.empty()) return;
        switch (meaning) {
        case Meaning::Folder: flags.include_folders.push_back(resolve(folder_, value)); break;
        case Meaning::Header: flags.forced_includes.push_back(resolve(folder_, value)); break;
        case Meaning::Define: flags.macros.push_back("-D" + value); break;
        case Meaning::Undefine: flags.macros.push_back("-U" + value); break;
        case Meaning::ResponseFile:
            read(split_command(read_file(resolve(folder_, value)).value_or("")), depth + 1);
            break;
        case Meaning::HostFlags: read(split_command(value), depth + 1); break;
        case Meaning::Architecture: capability = std::max(capability, capability_of(value)); break;
        case Meaning::Nothing: break;
        }
    }

    std::string folder_;
    bool is_nvcc_;
};

std::size_t shared_start(const std::string& a, const std::string& b) {
    return static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
}

}  // namespace

std::vector<std::string> split_command(std::string_view command) {
    std::vector<std::string> words;
    bool in_word = false;
    char quote = 0;
    for (std::size_t at = 0; at < command.size(); ++at) {
        const char c = command[at];
        const bool separates = quote == 0 && (c == ' ' || c == '\t' || c == '\n' || c == '\r');
        if (!separates && !in_word) words.emplace_back();
        in_word = !separates;
        if (separates) continue;
        const char next = at + 1 < command.size() ? command[at + 1] : '\0';
        if (c == '\\' && next != 0 && (quote == 0 || (quote == '"' && (next == '"' || next == '\\')))) {
            words.back() += command[++at];
        } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
            quote = quote == 0 ? c : '\0';
        } else {
            words.back() += c;
        }
    }
    return words;
}

CompileFlags read_flags(const std::vector<std::string>& arguments, const std::string& folder) {
    // The compiler may come after a launcher such as ccache.
    const auto names_nvcc = [&](std::size_t at) {
        return at < arguments.size() && fs::path(arguments[at]).stem() == "nvcc";
    };
    FlagReader reader(folder, names_nvcc(0) || names_nvcc(1));
    reader.read(arguments, 0);
    if (reader.capability != 0)
        reader.flags.macros.push_back("-D__GPUCHECK_ARCH=" + std::to_string(reader.capability * 10));
    // nvcc finds its own toolkit's headers.
    if (const std::size_t at = names_nvcc(0) ? 0 : 1; names_nvcc(at) && fs::path(arguments[at]).has_parent_path())
        reader.flags.include_folders.push_back(resolve(resolve(folder, arguments[at]), "../../include"));
    return std::move(reader.flags);
}

CompileCommands::CompileCommands(const std::string& path) {
    std::error_code error;
    const std::string named =
        fs::is_directory(path, error) ? (fs::path(path) / "compile_commands.json").string() : path;
    const std::optional<std::string> text = read_file(named);
    if (!text)
        throw std::runtime_error(named + ": cannot be read; CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
    path_ = resolve(fs::current_path(error).string(), named);
    const std::string base = fs::path(path_).parent_path().string();
    try {
        const nlohmann::json entries = nlohmann::json::parse(*text);
        for (const nlohmann::json& entry : entries.get_ref<const nlohmann::json::array_t&>()) {
            const std::string folder = resolve(base, entry.at("directory").get<std::string>());
            const auto arguments = entry.contains("arguments") ? entry.at("arguments").get<std::vector<std::string>>()
                                                               : split_command(entry.at("command").get<std::string>());
            flags_.try_emplace(resolve(folder, entry.at("file").get<std::string>()), read_flags(arguments, folder));
        }
    } catch (const nlohmann::json::exception& failure) {
        const std::string_view cause = failure.what();
        throw std::runtime_error(named +
                                 ": not a list of compile commands: " + std::string(cause.substr(cause.find(' ') + 1)));
    }
    add_library_versions();
}

void CompileCommands::add_library_versions() {
    std::map<std::string, std::vector<std::string>> by_folder;
    for (auto& [file, flags] : flags_) {
        std::vector<std::string> folders = flags.include_folders;
        folders.insert(folders.end(), system_folders.begin(), system_folders.end());
        // The last definition wins, so the first folder's come last, and the build's own after those.
        for (const std::string& folder : folders) {
            const auto [entry, is_new] = by_folder.try_emplace(folder);
            if (is_new) entry->second = library_versions(folder);
            flags.macros.insert(flags.macros.begin(), entry->second.begin(), entry->second.end());
        }
    }
    identity_ = path_;
    for (const auto& [folder, macros] : by_folder) {
        for (const std::string& macro : macros) identity_ += macro;
    }
}

CompileFlags CompileCommands::flags_for(const std::string& absolute_path) const {
    if (flags_.empty()) return {};
    // In sorted order, the paths that share most with this one are its two neighbours.
    const std::string path = resolve("/", absolute_path);
    const auto next = flags_.lower_bound(path);
    if (next == flags_.begin()) return next->second;
    const auto previous = std::prev(next);
    const bool is_next_nearer =
        next != flags_.end() && shared_start(path, next->first) >= shared_start(path, previous->first);
    return (is_next_nearer ? next : previous)->second;
}

}  // namespace gpucheck::frontends::cpp
