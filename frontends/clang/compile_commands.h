#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/clang/wire.h"

namespace gpucheck::frontends::cpp {

/// The include paths and macros of a build, from its `compile_commands.json`.
class CompileCommands {
public:
    /// Takes that file or its folder. Throws std::runtime_error, naming the file and the cause, if it cannot be read.
    explicit CompileCommands(const std::string& path);

    /// The absolute path of the JSON file.
    const std::string& path() const { return path_; }
    /// Differs between builds, and after a library that this one uses is upgraded.
    const std::string& identity() const { return identity_; }
    /// For a file that the build does not list, such as a header, the flags of the nearest that it does.
    CompileFlags flags_for(const std::string& absolute_path) const;

private:
    void add_library_versions();

    std::string path_;
    std::string identity_;
    std::map<std::string, CompileFlags> flags_;
};

/// Splits a command line as a POSIX shell does, without expanding anything.
std::vector<std::string> split_command(std::string_view command);

/// What matters for parsing among the arguments of gcc, clang or nvcc, run in `folder`.
CompileFlags read_flags(const std::vector<std::string>& arguments, const std::string& folder);

}  // namespace gpucheck::frontends::cpp
