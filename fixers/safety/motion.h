#pragma once

#include <vector>

#include "fixers/safety/rewrite.h"

// Moves that change when, or how often, code runs.
namespace gpucheck::fixers {

/// Something that a loop ran in each iteration now runs once before it, even if the loop never runs. `operands` are
/// the expressions that it reads.
void runs_before_loop(Rewrite& rewrite, ir::Node code, const std::vector<ir::Node>& operands, ir::Node loop);

/// Something that a loop ran in each iteration now runs once after it.
void runs_after_loop(Rewrite& rewrite, ir::Node code, const std::vector<ir::Node>& operands, ir::Node loop);

/// A variable gets its value only after a loop, and not in each iteration.
void is_set_after_loop(Rewrite& rewrite, ir::Node variable, ir::Node loop);
/// Whether no handler, `else` or `goto` can see a variable between the iterations of a loop and the code after it.
bool has_one_way_out(const facts::Facts& facts, ir::Node loop, ir::Node variable);

/// Code crosses the edge of a C++ loop. The parser saw one side of an `#if` at most, and threads that share a loop's
/// iterations share all that is outside it.
void check_directives(Rewrite& rewrite, ir::Node loop);

/// The new code counts on the value that a definition gave before the loop.
void counts_on_start(Rewrite& rewrite, ir::Node definition, ir::Node loop);

/// An expression is evaluated just before another statement of its function.
void is_evaluated_at(Rewrite& rewrite, ir::Node expression, ir::Node statement);

/// An expression is evaluated more often than before, or less.
void is_evaluated_freely(Rewrite& rewrite, ir::Node expression);

/// An expression that is only shown is evaluated in fewer iterations.
void runs_less_often(Rewrite& rewrite, ir::Node expression);

/// Something that a function made at each call is made once, when its file is imported.
void runs_at_import(Rewrite& rewrite, ir::Node code);

}  // namespace gpucheck::fixers
