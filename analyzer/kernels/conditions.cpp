// The interpreter's tests: which threads pass one, and what they then know.

#include <algorithm>
#include <utility>

#include "analyzer/kernels/interpreter.h"

namespace gpucheck::facts {
namespace {

using ir::Node;
using ir::Op;

/// The most threads that still count as leaders.
constexpr std::int64_t few = 4;

}  // namespace

std::vector<Test> Interpreter::tests_of(const Symbolic& value, bool outcome, Node node) {
    const std::vector<Test>& known = outcome ? value.when_true : value.when_false;
    return known.empty() ? std::vector<Test>{{.node = node, .left = value.number}} : known;
}

void Interpreter::assume(const std::vector<Test>& tests, bool is_exit) {
    for (const Test& test : tests) {
        kernel_.conditions.push_back({test, condition_, is_exit});
        condition_ = kernel_.conditions.size() - 1;
    }
}

Interpreter::Symbolic Interpreter::connect(Op op, const Symbolic& left, const Symbolic& right) {
    const bool is_both = op == Op::And || op == Op::BitAnd;
    Symbolic result{indices_.apply(op, left.number, right.number)};
    result.if_true = is_both ? std::max(left.if_true, right.if_true) : std::min(left.if_true, right.if_true);
    result.if_false = is_both ? std::min(left.if_false, right.if_false) : std::max(left.if_false, right.if_false);
    std::vector<Test>& known = is_both ? result.when_true : result.when_false;
    known = tests_of(left, is_both, {});
    for (Test& test : tests_of(right, is_both, {})) known.push_back(std::move(test));
    // Masks that are made from each other would double at each step.
    constexpr std::size_t most_tests = 32;
    if (known.size() > most_tests) known.clear();
    return result;
}

Interpreter::Symbolic Interpreter::compare(Op op, const Symbolic& left, const Symbolic& right, Node node) {
    Symbolic result{indices_.apply(op, left.number, right.number)};
    if (op == Op::Equal || op == Op::NotEqual) {
        (op == Op::Equal ? result.when_true : result.when_false) = {{node, Op::Equal, left.number, right.number}};
    } else {
        const bool is_less = op == Op::Less || op == Op::LessEqual;
        const Polynomial& low = is_less ? left.number : right.number;
        const Polynomial& high = is_less ? right.number : left.number;
        const std::int64_t slack = op == Op::LessEqual || op == Op::GreaterEqual ? 1 : 0;
        result.when_true = {{node, Op::Less, low, high + slack}};
        result.when_false = {{node, Op::Less, high, low + (1 - slack)}};
    }
    const Polynomial difference = left.number - right.number;
    const Sources sources = indices_.sources(difference);
    if (!sources.has(Source::Thread)) return result;
    const Reach single =
        difference - difference.constant_term() == indices_.position("x") ? Reach::One : Reach::Leaders;
    const bool is_low = !sources.has(Source::Data) && right.number.constant().value_or(few + 1) <= 1;
    const bool is_first = right.number == Polynomial(0) && indices_.step(left.number, Axis::X) == Polynomial(1);
    if (op == Op::Equal || (op == Op::Less && is_low && !is_first) || (op == Op::LessEqual && is_first))
        result.if_true = single;
    if (op == Op::NotEqual || (op == Op::Greater && is_first) ||
        (op == Op::GreaterEqual && right.number == Polynomial(1)))
        result.if_false = single;
    return result;
}

}  // namespace gpucheck::facts
