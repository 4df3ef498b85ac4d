#pragma once

#include <cstdint>
#include <vector>

#include "fixers/safety/rewrite.h"

// Moves that compute what the old code skipped: the arm that is not taken, or the elements that a mask leaves out.
namespace gpucheck::fixers {

/// How the shapes of two values compare.
enum class Fit : std::uint8_t {
    Unknown,
    Within,  ///< The second is computed, element by element, from all that the first is, and from more.
    Same,
};
Fit fit_of(const facts::Facts& facts, ir::Node first, ir::Node second);

/// The operands of an operation that works element by element, with a cast among those. None for anything else.
std::vector<ir::Node> elementwise_operands(const facts::Facts& facts, ir::Node node);

/// Whether autograd may run through a node.
bool may_differentiate(const facts::Facts& facts, ir::Node node);

/// An expression runs although its branch is not taken. Gives the operands that must then be replaced by one, since an
/// infinity in the unused result would make the gradients NaN.
std::vector<ir::Node> runs_untaken(Rewrite& rewrite, ir::Node expression, ir::Node test);

/// `torch.where` picks one of two values that a branch gave. It broadcasts them, and sends zero gradients into the
/// other.
void picks_one_of(Rewrite& rewrite, ir::Node first, ir::Node second);

/// Statements run although a mask that they work under is empty.
void runs_on_empty_mask(Rewrite& rewrite, const std::vector<ir::Node>& statements);

}  // namespace gpucheck::fixers
