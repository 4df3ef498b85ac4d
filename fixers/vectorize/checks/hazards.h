#pragma once

#include "analyzer/loops/nest/nest.h"
#include "fixers/vectorize/checks/dtypes.h"

/// Whether a batched form would differ from the loop in range or gradient.
namespace gpucheck::fixers {

/// Whether an operation that is the same in every pass, apart from its operands, may raise if a guard holds in none:
/// `x[2]` or `1 / (n - 1)` under `i > 1`.
bool needs_a_pass_of(nest::Ref expr, nest::Ref guard);

/// Whether it is a load whose subscript is the same in every pass, and may have left the tensor: `a[n - 1 - i, j]`,
/// where `i` may be negative.
bool may_stray(nest::Nest& nest, nest::Ref expr);

/// Whether a subscript surely lies within a dimension of a tensor, in every pass.
bool is_in_range(nest::Nest& nest, nest::Ref base, int dim, nest::Ref subscript);

/// Whether a node is a condition, or one part of it.
bool is_tested(ir::Node node);

/// Whether a guard, or one side of an `and` or `or` in it, is the same in every pass. Such a switch, as in
/// `mask is not None`, may stand for any operand being there at all.
bool has_switch(nest::Ref guard);

/// Whether a variable may be `None` while the loop runs: the loop has a switch, and reads it only on some condition.
bool may_be_absent(const nest::Nest& nest, nest::Ref source);

/// Whether a guard may be there to keep a counter in range, or to skip a value that is missing.
bool tests_counter(nest::Ref guard);

/// Whether it is `x.max()` or `x.min()` with a gradient, which under `torch.vmap` would go to one of equal elements.
bool shares_gradient_at_ties(nest::Ref expr);

/// Whether an operation itself, apart from its operands, has a finite gradient for any input.
bool has_finite_gradient(nest::Ref expr);

/// Whether an expression may be computed for the passes that a guard rules out: it raises nothing there and, with
/// `keeps_gradient`, its gradient there is finite.
bool is_harmless(nest::Nest& nest, nest::Ref expr, nest::Ref guard, bool keeps_gradient = true);

/// Whether `torch.where` can stand for a choice: both arms are harmless, and neither loses digits to the other's dtype.
bool can_blend(nest::Nest& nest, nest::Ref select);

/// Whether autograd may record just one arm of a choice. `torch.where` would then need a gradient even where no
/// iteration takes that arm.
bool gains_history(const nest::Nest& nest, nest::Ref select);

/// Whether a matrix product may run in lower precision than a loop of scalars would.
bool has_fast_products(const nest::Nest& nest);

/// Whether autograd may record a value, in a project that uses autograd.
bool may_be_differentiated(const nest::Nest& nest, nest::Ref expr);

/// The same, or for a caller that cannot be seen.
bool may_be_recorded(const nest::Nest& nest, nest::Ref expr);

/// Whether the operation that makes a value may keep it for the backward pass, so that it must not change.
bool may_be_saved(nest::Ref expr);

/// Whether a handler in the project itself may catch what a node raises.
bool is_seen_caught(const facts::Facts& facts, ir::Node node);

/// Whether a rewrite must raise as the loop does. An error that only NaN or infinity leads to ends the program anyway,
/// unless something handles it.
bool matters(const nest::Nest& nest, const nest::Failure& failure);

}  // namespace gpucheck::fixers
