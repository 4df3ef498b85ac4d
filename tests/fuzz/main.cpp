// libFuzzer's entry points. It passes over the flags that start with two dashes, so those are ours.
#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <span>

#include "platform/temporary_folder.h"
#include "tests/fuzz/targets.h"

namespace gpucheck::fuzz {
namespace {

using Target = void (*)(std::string_view);

Target chosen = nullptr;

const platform::TemporaryFolder& scratch() {
    static const platform::TemporaryFolder folder;
    return folder;
}

void read_flags(std::span<char*> arguments) {
    const std::map<std::string_view, Target> targets{{"--target=python", python},
                                                     {"--target=documents", documents},
                                                     {"--target=settings", settings},
                                                     {"--target=records", records},
                                                     {"--target=messages", messages}};
    constexpr std::string_view seeds = "--record-seeds=";
    for (const std::string_view argument : arguments) {
        if (targets.contains(argument)) chosen = targets.at(argument);
        if (argument.starts_with(seeds)) write_record_seeds(std::string(argument.substr(seeds.size())));
    }
    require(chosen != nullptr, "--target= names python, documents, settings, records or messages");
}

}  // namespace

void require(bool condition, std::string_view what) {
    if (condition) return;
    fmt::print(stderr, "Not true: {}\n", what);
    std::abort();
}

std::string scratch_path(std::string_view name) { return scratch().path(name); }

std::string write_scratch(std::string_view name, std::string_view bytes) {
    // File systems flush a file that is cut short and written again, but not a new one.
    std::filesystem::remove(scratch_path(name));
    return scratch().write(name, bytes);
}

}  // namespace gpucheck::fuzz

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's signatures.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
    gpucheck::fuzz::read_flags({*arguments, static_cast<std::size_t>(*count)});
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    gpucheck::fuzz::chosen({reinterpret_cast<const char*>(data), size});
    return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
