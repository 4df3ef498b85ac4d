#include "analyzer/kernels/indices.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "analyzer/facts/roles.h"
#include "analyzer/kernels/launches.h"

namespace gpucheck::facts {
namespace {

using ir::Op;

constexpr std::array axes{Axis::X, Axis::Y, Axis::Z};
constexpr std::int64_t max_shift = 30;
/// A divisor below this gives each few lanes a new quotient.
constexpr std::int64_t several_lanes = 4;

std::size_t slot(Axis axis) { return static_cast<std::size_t>(axis); }

/// The `n` of a dividend that is written as `n + divisor - 1`.
std::optional<Polynomial> rounded_size(const Polynomial& dividend, const Polynomial& divisor) {
    Polynomial size = dividend - divisor + 1;
    const auto is_gone = [&](const auto& term) { return term.first.empty() || !size.terms().contains(term.first); };
    const bool is_simpler = divisor.constant() ? std::abs(size.constant_term() / 2) < dividend.constant_term() / 2 ||
                                                     (size.constant_term() == 0 && dividend.constant_term() == 1)
                                               : std::ranges::all_of(divisor.terms(), is_gone);
    return is_simpler ? std::optional(std::move(size)) : std::nullopt;
}

}  // namespace

std::vector<Polynomial::Atom> atoms_of(const Polynomial& value) {
    std::vector<Polynomial::Atom> atoms;
    for (const auto& term : value.terms()) atoms.insert(atoms.end(), term.first.begin(), term.first.end());
    std::ranges::sort(atoms);
    atoms.erase(std::unique(atoms.begin(), atoms.end()), atoms.end());
    return atoms;
}

Polynomial term_of(const Polynomial::Monomial& factors, std::int64_t coefficient) {
    Polynomial term = coefficient;
    for (const Polynomial::Atom atom : factors) term = term * Polynomial::of(atom);
    return term;
}

std::string key_of(const Polynomial& value) {
    std::string key;
    for (const auto& [monomial, coefficient] : value.terms()) {
        key += "+" + std::to_string(coefficient);
        for (const Polynomial::Atom atom : monomial) key += "*" + std::to_string(atom);
    }
    return key;
}

Indices::Indices() {
    for (const std::string axis : {"x", "y", "z"}) {
        intern("threadIdx." + axis, {.sources = Source::Thread,
                                     .steps = {Polynomial(axis == "x" ? 1 : 0), Polynomial(axis == "y" ? 1 : 0),
                                               Polynomial(axis == "z" ? 1 : 0)}});
        intern("blockIdx." + axis, {.sources = Source::Block});
        intern("blockDim." + axis, {.is_size = true});
        intern("gridDim." + axis, {.is_size = true});
    }
}

std::optional<Polynomial> Indices::builtin(std::string_view variable, std::string_view axis) const {
    const auto found = by_key_.find(std::string(variable) + "." + std::string(axis));
    return found == by_key_.end() ? std::nullopt : std::optional(Polynomial::of(found->second));
}

Polynomial Indices::position(std::string_view axis) const {
    return (builtin("blockIdx", axis).value_or(0) * builtin("blockDim", axis).value_or(0)) +
           builtin("threadIdx", axis).value_or(0);
}

Polynomial Indices::span(std::string_view axis) const {
    return builtin("gridDim", axis).value_or(0) * builtin("blockDim", axis).value_or(0);
}

Polynomial Indices::add(Unknown unknown) {
    unknowns_.push_back(std::move(unknown));
    return Polynomial::of(static_cast<Polynomial::Atom>(unknowns_.size() - 1));
}

Polynomial Indices::intern(const std::string& key, Unknown unknown) {
    const auto [entry, is_new] = by_key_.try_emplace(key, static_cast<Polynomial::Atom>(unknowns_.size()));
    return is_new ? add(std::move(unknown)) : Polynomial::of(entry->second);
}

Indices::Unknown Indices::derived(std::initializer_list<Polynomial> operands) const {
    Unknown result;
    for (const Polynomial& operand : operands) {
        for (const Polynomial::Atom atom : atoms_of(operand)) {
            const Unknown& part = unknowns_[atom];
            result.sources |= part.sources;
            result.loops |= part.loops;
            result.lanes |= part.lanes;
            result.reads |= part.reads;
            for (const Axis axis : axes) {
                if (part.steps.at(slot(axis)) != Polynomial(0)) result.steps.at(slot(axis)).reset();
            }
        }
    }
    return result;
}

std::optional<Polynomial> Indices::rejoined(const Polynomial& value, Polynomial::Atom remainder) const {
    const Unknown& rest = unknowns_[remainder];
    for (const Polynomial::Atom atom :
         rest.form == Form::Remainder ? atoms_of(value) : std::vector<Polynomial::Atom>()) {
        const Unknown& part = unknowns_[atom];
        if (part.form != Form::Quotient || part.left != rest.left || part.right != rest.right || part.unmoved ||
            rest.unmoved)
            continue;
        Polynomial whole = value.substitute(remainder, rest.left - (Polynomial::of(atom) * rest.right));
        if (!whole.mentions(atom)) return whole;
    }
    return std::nullopt;
}

std::optional<Polynomial> Indices::step(const Polynomial& value, Axis axis) const {
    const std::vector<Polynomial::Atom> atoms = atoms_of(value);
    for (const Polynomial::Atom atom : atoms) {
        if (const auto whole = rejoined(value, atom)) return step(*whole, axis);
    }
    Polynomial total;
    for (const Polynomial::Atom atom : atoms) {
        const std::optional<Polynomial>& own = unknowns_[atom].steps.at(slot(axis));
        if (own == Polynomial(0)) continue;
        const std::optional<Polynomial> stride = value.stride(atom);
        if (!own || !stride || derived({*stride}).steps.at(slot(axis)) != Polynomial(0)) return std::nullopt;
        total = total + (*stride * *own);
    }
    return total;
}

Polynomial Indices::as_launched(const Polynomial& value) const {
    return value.substitute([&](Polynomial::Atom atom) {
        return unknowns_[atom].usual ? Polynomial(*unknowns_[atom].usual) : Polynomial::of(atom);
    });
}

Polynomial Indices::apply(Op op, const Polynomial& left, const Polynomial& right) {
    const std::int64_t operand = right.constant().value_or(-1);
    if (const auto folded =
            left.constant() && right.constant() ? fold(op, left.constant_term(), operand) : std::nullopt)
        return *folded;
    const bool shifts = operand >= 0 && operand <= max_shift;
    if (op == Op::ShiftLeft && shifts) return left * (std::int64_t{1} << operand);
    if (op == Op::ShiftRight && shifts) return apply(Op::Divide, left, std::int64_t{1} << operand);
    if (op == Op::BitAnd && operand > 0 && operand < INT32_MAX && (operand & (operand + 1)) == 0)
        return apply(Op::Modulo, left, operand + 1);
    if (op == Op::FloorDivide) return apply(Op::Divide, left, right);
    if (const auto size = op == Op::Divide && !varies(left) ? rounded_size(left, right) : std::nullopt)
        return round_up(*size, right);

    Unknown result = derived({left, right});
    if (op == Op::Divide || op == Op::Modulo) {
        result.form = op == Op::Divide ? Form::Quotient : Form::Remainder;
        result.left = left;
        result.right = right;
    }
    const auto launched_left = as_launched(left).constant();
    const auto divisor = as_launched(right).constant();
    if (launched_left && divisor) result.usual = fold(op, *launched_left, *divisor);
    // What is read from memory may be a ratio as well as a size.
    if (op == Op::Divide)
        result.is_size =
            !result.sources.has(Source::Data) &&
            std::ranges::any_of(atoms_of(left), [&](Polynomial::Atom atom) { return unknowns_[atom].is_size; });
    const bool is_small = divisor ? *divisor < several_lanes
                                  : std::ranges::any_of(
                                        atoms_of(right),
                                        [&](Polynomial::Atom atom) {
                                            return roles_of(unknowns_[atom].name).has({Role::Extent, Role::Statistic});
                                        });
    for (const Axis axis : axes) {
        // Most neighbours share a quotient, and then the remainder moves as the whole does.
        const std::optional<Polynomial> moves = step(left, axis);
        const bool creeps = moves == Polynomial(0) || (moves == Polynomial(1) && !is_small);
        if (!creeps || step(right, axis) != Polynomial(0)) continue;
        if (op == Op::Divide || op == Op::Modulo)
            result.steps.at(slot(axis)) = op == Op::Modulo ? moves : Polynomial(0);
    }
    return intern(key_of(left) + " " + std::string(name_of(op)) + " " + key_of(right), std::move(result));
}

Polynomial Indices::round_up(const Polynomial& size, const Polynomial& divisor) {
    if (divisor == Polynomial(1)) return size;
    Unknown result = derived({size, divisor});
    result.form = Form::RoundedUp;
    result.left = size;
    result.right = divisor;
    const auto sum = as_launched(size + divisor - 1).constant();
    const auto each = as_launched(divisor).constant();
    if (sum && each) result.usual = fold(Op::Divide, *sum, *each);
    result.is_size =
        std::ranges::any_of(atoms_of(size), [&](Polynomial::Atom atom) { return unknowns_[atom].is_size; });
    return intern(key_of(size) + " cdiv " + key_of(divisor), std::move(result));
}

Polynomial Indices::power_of_two(const Polynomial& size) {
    Unknown result = derived({size});
    result.form = Form::PowerOfTwo;
    result.left = size;
    result.is_size = true;
    if (const std::int64_t known = as_launched(size).constant().value_or(0); known > 0 && known < INT32_MAX)
        result.usual = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(known)));
    return intern("power of two " + key_of(size), std::move(result));
}

std::optional<Polynomial> Indices::remainder(const Polynomial& whole, const Polynomial& part) {
    for (const Polynomial::Atom atom : atoms_of(part)) {
        if (unknowns_[atom].form != Form::Quotient || unknowns_[atom].left != whole) continue;
        const Polynomial divisor = unknowns_[atom].right;
        if (part == Polynomial::of(atom) * divisor) return apply(Op::Modulo, whole, divisor);
    }
    return std::nullopt;
}

Polynomial Indices::lane(const Polynomial& length, std::size_t axis) {
    Unknown result{.sources = Source::Thread, .form = Form::Lane, .right = length};
    axis = std::min(axis, Moves().size() - 1);
    result.lanes = static_cast<std::uint8_t>(1U << axis);
    if (axis < result.steps.size()) result.steps.at(axis) = 1;
    if (axis > 0) result.unmoved = atoms_of(lane(length, 0)).front();
    return intern("lane " + std::to_string(axis) + key_of(length), std::move(result));
}

std::uint8_t Indices::move_lanes(std::uint8_t lanes, const Moves& moves) {
    unsigned moved = 0;
    for (std::size_t axis = 0; axis < moves.size(); ++axis) {
        if ((lanes >> axis & 1) != 0 && moves.at(axis) >= 0) moved |= 1U << moves.at(axis);
    }
    return static_cast<std::uint8_t>(moved);
}

Polynomial Indices::move(const Polynomial& value, const Moves& moves) {
    return value.substitute([&](Polynomial::Atom atom) {
        if (unknowns_[atom].lanes == 0) return Polynomial::of(atom);
        const Unknown before = unknowns_[atom];
        Unknown after = before;
        after.lanes = move_lanes(before.lanes, moves);
        if (after.lanes == before.lanes) return Polynomial::of(atom);
        if (before.form == Form::Lane && after.lanes != 0)
            return lane(before.right, static_cast<std::size_t>(std::countr_zero(after.lanes)));
        after.steps = Unknown().steps;
        for (std::size_t axis = 0; axis < before.steps.size(); ++axis) {
            const auto place = static_cast<std::size_t>(moves.at(axis));
            if (place < after.steps.size()) after.steps.at(place) = before.steps.at(axis);
        }
        if (after.lanes == 0) after.sources -= Source::Thread;
        after.unmoved = before.unmoved.value_or(atom);
        const std::string key = "moved " + std::to_string(*after.unmoved) + " " + std::to_string(after.lanes);
        return intern(key, std::move(after));
    });
}

Polynomial Indices::unmoved(const Polynomial& value) const {
    return value.substitute(
        [&](Polynomial::Atom atom) { return Polynomial::of(unknowns_[atom].unmoved.value_or(atom)); });
}

const Indices::Unknown* Indices::only(const Polynomial& value, Form form) const {
    const std::vector<Polynomial::Atom> atoms = atoms_of(value);
    const bool is_one = atoms.size() == 1 && value == Polynomial::of(atoms[0]) && unknowns_[atoms[0]].form == form;
    return is_one ? &unknowns_[atoms[0]] : nullptr;
}

Polynomial Indices::either(const Polynomial& a, const Polynomial& b, const Polynomial& condition) {
    if (a == b) return a;
    Unknown result = derived({a, b, condition});
    for (const Axis axis : axes) {
        const std::optional<Polynomial> first = step(a, axis);
        const std::optional<Polynomial> second = step(b, axis);
        const bool both_fixed = first == Polynomial(0) && second == Polynomial(0);
        if (!first || !second || both_fixed) continue;
        if (first == second || second == Polynomial(0)) result.steps.at(slot(axis)) = first;
        if (first == Polynomial(0)) result.steps.at(slot(axis)) = second;
    }
    return add(std::move(result));
}

}  // namespace gpucheck::facts
