#include "analyzer/kernels/fills.h"

#include <cmath>
#include <cstdlib>
#include <string>

#include "analyzer/kernels/launches.h"

namespace gpucheck::facts {
namespace {

using ir::Kind;
using ir::Node;
using ir::Op;

constexpr double huge = 1e4;

bool is_infinite(const std::optional<Fill>& fill) {
    return fill && (fill->value == FillValue::Lowest || fill->value == FillValue::Highest);
}

Fill holding(Fill fill, FillValue value, bool is_least = false) {
    fill.value = value;
    fill.is_least = is_least;
    return fill;
}

std::optional<Fill> sum_of(const FillOperand& left, const FillOperand& right) {
    if (is_infinite(left.fill)) return is_infinite(right.fill) ? std::nullopt : left.fill;
    if (is_infinite(right.fill)) return right.fill;
    if (left.fill && right.fill) {
        if (left.fill->value != FillValue::Zero) return right.fill->value == FillValue::Zero ? left.fill : std::nullopt;
        return holding(*left.fill, right.fill->value, left.fill->is_least && right.fill->is_least);
    }
    // Zero less a mean or a maximum.
    const FillOperand& filled = left.fill ? left : right;
    const FillOperand& other = left.fill ? right : left;
    if (!filled.fill || !other.is_even) return std::nullopt;
    return other.is_data || filled.fill->value == FillValue::Other
               ? std::optional(holding(*filled.fill, FillValue::Other))
               : std::nullopt;
}

std::optional<Fill> product_of(const FillOperand& left, const FillOperand& right) {
    if (left.fill && right.fill) {
        if (left.fill->load == right.fill->load)
            return absolute(left.fill->value == FillValue::Zero ? *left.fill : *right.fill);
        if (is_infinite(left.fill) || is_infinite(right.fill)) return std::nullopt;
        const Fill& least = left.fill->value == FillValue::Zero ? *left.fill : *right.fill;
        return holding(least, least.value, left.fill->is_least && right.fill->is_least);
    }
    const FillOperand& filled = left.fill ? left : right;
    const FillOperand& other = left.fill ? right : left;
    return other.is_even ? filled.fill : std::nullopt;
}

}  // namespace

std::optional<FillValue> fill_written(const Facts& facts, Node other) {
    if (!other) return FillValue::Zero;
    other = definition_of(facts, other);
    if (other.is(Kind::Unary, Op::Negate)) {
        const std::optional<FillValue> inner = fill_written(facts, other.value());
        return inner ? std::optional(negated({.value = *inner}).value) : std::nullopt;
    }
    if (other.is(Kind::Member) && other.name() == "inf") return FillValue::Highest;
    if (other.callee().name() == "float") other = other.positional(0);
    if (!other.is(Kind::Literal)) return std::nullopt;
    const double number = std::strtod(std::string(other.name().str()).c_str(), nullptr);
    if (std::abs(number) >= huge) return number < 0 ? FillValue::Lowest : FillValue::Highest;
    return number == 0 ? std::optional(FillValue::Zero) : std::nullopt;
}

std::optional<Fill> combine_fills(Op op, const FillOperand& left, const FillOperand& right) {
    switch (op) {
    case Op::Add: return sum_of(left, right);
    case Op::Subtract: {
        FillOperand taken = right;
        if (taken.fill) taken.fill = negated(*taken.fill);
        return sum_of(left, taken);
    }
    case Op::Multiply: return product_of(left, right);
    case Op::Divide: return right.is_even ? left.fill : std::nullopt;
    default: return std::nullopt;
    }
}

Fill negated(Fill fill) {
    if (!is_infinite(fill)) return holding(fill, fill.value);
    return holding(fill, fill.value == FillValue::Lowest ? FillValue::Highest : FillValue::Lowest);
}

Fill absolute(Fill fill) { return holding(fill, is_infinite(fill) ? FillValue::Highest : fill.value, true); }

std::optional<Fill> exponential(Fill fill) {
    if (fill.value == FillValue::Highest) return fill;
    return holding(fill, fill.value == FillValue::Lowest ? FillValue::Zero : FillValue::Other, true);
}

}  // namespace gpucheck::facts
