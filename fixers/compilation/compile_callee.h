#pragma once

#include <optional>

#include "analyzer/compiled/compiled.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Compiles what the program does call: the module in place, its method, or the function under its own name.
std::optional<findings::Fix> compile_callee(const facts::Facts& facts, const compiled::Bypass& bypass);

}  // namespace gpucheck::fixers
