#pragma once

#include <string>
#include <string_view>

#include "fixers/safety/rewrite.h"

// The Python modules that fixed code imports. Each is a file `gpu_*.py` among the fixers, and a copy of it is written
// beside the files that need it.
namespace gpucheck::fixers {

/// The text of that copy, for a module such as `gpu_graphs`.
std::string helper_text(std::string_view module);

/// Whether a file's text is such a copy, perhaps from another version. It is neither checked nor fixed.
bool is_helper(std::string_view text);

/// Imports a function of a helper module under its own name. The fix is refused if that name means something else.
void use_helper(Rewrite& rewrite, ir::Node at, std::string_view module, std::string_view function);

}  // namespace gpucheck::fixers
