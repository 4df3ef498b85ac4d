#pragma once

#include <optional>
#include <string>

#include "fixers/safety/rewrite.h"

// Rewrites that keep printing, logging and timing out of a graph.
namespace gpucheck::fixers {

/// The code of `torch.compiler.is_compiling()`. Refuses where the project's PyTorch may lack it.
std::string is_compiling(Rewrite& rewrite, ir::Node at);

/// Whether a statement writes text, and skipping it changes nothing else.
bool only_writes_text(const facts::Facts& facts, ir::Node statement);

/// Puts such a statement, with its like beside it, under `if not torch.compiler.is_compiling():`.
std::optional<findings::Fix> guard_output(const facts::Facts& facts, ir::Node statement);

/// The same for the test of `if x.isnan().any(): print(...)`.
std::optional<findings::Fix> guard_diagnosis(const facts::Facts& facts, ir::Node branch);

/// Reads a clock only in uncompiled calls, where the time is only ever written out.
std::optional<findings::Fix> skip_clock(const facts::Facts& facts, ir::Node call);

}  // namespace gpucheck::fixers
