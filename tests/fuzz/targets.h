#pragma once

#include <string>
#include <string_view>

namespace gpucheck::fuzz {

// A target gives one input to each of its parsers in turn. A parser may refuse the input with the error that it
// documents; any other exception, like a failed `require`, ends the run.

/// The whole engine on one Python file, through to fixes and reports.
void python(std::string_view input);
/// Encodings, notebooks, magics, Markdown, shell scripts, Dockerfiles, CUDA in strings and suppression comments.
void documents(std::string_view input);
/// Configuration, globs, baselines, compile_commands.json and git's output.
void settings(std::string_view input);
/// The Clang worker's messages, summaries and the cache's records.
void records(std::string_view input);
/// The language server's frames, hook events, profiler traces, and what `verify` and `doctor` read.
void messages(std::string_view input);

/// Writes valid records into a folder, as seeds: only this build can make them.
void write_record_seeds(const std::string& folder);

void require(bool condition, std::string_view what);

/// The path of a file in a folder that is empty at the start and removed at the end.
std::string scratch_path(std::string_view name);
/// Returns the file's path.
std::string write_scratch(std::string_view name, std::string_view bytes);

/// Runs a parser that may refuse its input by throwing `Refusal`.
template <typename Refusal>
void may_refuse(const auto& work) {
    try {
        work();
    } catch (const Refusal&) {
        return;
    }
}

}  // namespace gpucheck::fuzz
