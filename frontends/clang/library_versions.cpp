#include "frontends/clang/library_versions.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <string_view>

namespace gpucheck::frontends::cpp {
namespace {

constexpr auto version_headers = std::to_array<std::string_view>(
    {"cuda.h", "cuda_runtime_api.h", "cublas_api.h", "cudnn_version.h", "nccl.h", "NvInferVersion.h", "torch/version.h",
     "torch/headeronly/version.h", "opencv2/core/version.hpp"});

/// Versions come first, and some of these headers are very long.
constexpr int most_lines = 400;

bool is_version(std::string_view name) {
    const auto has = [&](std::string_view word) { return name.find(word) != std::string_view::npos; };
    return !name.starts_with('_') && !has("(") && (has("VERSION") || has("MAJOR") || has("MINOR") || has("PATCH"));
}

/// Arithmetic on numbers and other macros, all on one line.
bool is_plain(std::string_view value) {
    return !value.empty() && std::ranges::all_of(value, [](unsigned char c) {
        return std::isalnum(c) != 0 || std::string_view("_+*()").find(static_cast<char>(c)) != std::string_view::npos;
    });
}

/// The rest of a line, without its spaces and its comment.
std::string read_value(std::istream& words) {
    std::string value;
    for (std::string word; words >> word;) value += word;
    return value.substr(0, std::min(value.find("//"), value.find("/*")));
}

}  // namespace

std::vector<std::string> library_versions(const std::string& folder) {
    std::vector<std::string> macros;
    std::set<std::string> seen;
    for (const std::string_view header : version_headers) {
        const std::filesystem::path path = std::filesystem::path(folder) / header;
        if (std::error_code error; !std::filesystem::is_regular_file(path, error)) continue;
        std::ifstream file(path);
        std::string line;
        for (int count = 0; count < most_lines && std::getline(file, line); ++count) {
            std::istringstream words(line);
            std::string directive;
            std::string name;
            if (!(words >> directive >> name) || directive != "#define" || !is_version(name)) continue;
            const std::string value = read_value(words);
            if (is_plain(value) && seen.insert(name).second) macros.push_back("-D" + name.append("=").append(value));
        }
    }
    return macros;
}

}  // namespace gpucheck::frontends::cpp
