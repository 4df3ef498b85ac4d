#pragma once

#include <llvm/Support/Error.h>

#include "frontends/clang/wire.h"

namespace gpucheck::frontends::cpp {

/// Preprocesses, simplifies, parses and lowers one file, or says why it cannot.
llvm::Expected<Reply> parse_here(const Request& request, bool show_diagnostics);

}  // namespace gpucheck::frontends::cpp
