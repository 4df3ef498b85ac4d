#pragma once

#include <optional>
#include <string>

#include "fixers/safety/rewrite.h"

namespace gpucheck::fixers {

/// The code of an expression, and how tightly it holds together.
struct TestCode {
    std::string text;
    Precedence precedence = Precedence::Postfix;

    std::string as(Precedence needed) const { return precedence < needed ? "(" + text + ")" : text; }
};

/// Turns `random.random()` into `random.uniform(0, 1)`, which draws the same number as an input of the graph.
Change as_uniform_draw(const facts::Facts& facts, ir::Node call);

/// A test, or with `negate` its opposite, as a Boolean tensor with no axes. Nothing unless each of its parts is a
/// tensor or reads one.
std::optional<TestCode> test_as_tensor(Rewrite& rewrite, ir::Node test, bool negate = false);

}  // namespace gpucheck::fixers
