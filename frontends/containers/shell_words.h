#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/ir/source.h"

namespace gpucheck::frontends::containers {

struct ShellWord {
    ir::Span span;
    std::string text;      ///< Without its quotes.
    bool expands = false;  ///< Holds a variable or a command, so its value is not known.
};

struct ShellCommand {
    std::vector<ShellWord> words;  ///< Never empty.
    bool guarded = false;          ///< Follows `&&` or `||`.
};

struct ShellScript {
    std::vector<ShellCommand> commands;
    std::vector<ir::Span> comments;
};

/// Splits the script in a part of a text into its simple commands, skipping here-documents. With `whole_lines`, only a
/// line end parts commands, as in a Dockerfile.
ShellScript split_script(std::string_view text, ir::Span part, bool whole_lines);

}  // namespace gpucheck::frontends::containers
