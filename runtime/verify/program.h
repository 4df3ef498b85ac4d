#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace gpucheck::runtime::verify {

/// How to run and compare; `verify` and `optimize --verify` share these.
struct Settings {
    std::vector<std::string> arguments;
    std::string call;
    std::string entry;
    std::string python;
    std::vector<std::string> nvcc_flags;
    std::vector<std::string> skipped_files;  ///< Patterns, as in .gitignore.
    double tolerance = 1e-3;
    double timeout = 300;
    int seed = 0;
    int steps = 0;  ///< How many steps of a training `optimize` measures. With 0, it chooses.

    /// Throws for a value that makes no sense.
    void validate() const;
};

/// A program could not be compiled or run to its end. The message follows its name.
class RunError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A Python or CUDA program, named by a file or a folder. Its paths are absolute.
struct Program {
    /// Throws UsageError if there is nothing to run there.
    Program(const std::string& path, const Settings& settings);

    bool is_python() const { return entry.ends_with(".py"); }

    std::string folder;                ///< The one that was named, or else the file's.
    std::string entry;                 ///< The file that starts it: in a folder `--entry`, main.py or the only source.
    std::vector<std::string> sources;  ///< What nvcc is to compile.
};

}  // namespace gpucheck::runtime::verify
