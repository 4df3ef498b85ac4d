#include "analyzer/loops/affine.h"

#include <algorithm>
#include <iterator>

namespace gpucheck::facts {

using ir::Kind;
using ir::Op;

namespace {

constexpr std::size_t max_terms = 64;
constexpr std::int64_t max_shift = 31;

// Coefficients come from the analysed source, so they wrap instead of overflowing.
std::int64_t wrapping_sum(std::int64_t a, std::int64_t b) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

std::int64_t wrapping_product(std::int64_t a, std::int64_t b) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

}  // namespace

Polynomial::Polynomial(std::int64_t constant) {
    if (constant != 0) add({}, constant);
}

Polynomial Polynomial::of(Atom atom) {
    Polynomial made;
    made.add({atom}, 1);
    return made;
}

void Polynomial::add(const Monomial& monomial, std::int64_t coefficient) {
    std::int64_t& held = terms_[monomial];
    held = wrapping_sum(held, coefficient);
    if (held == 0) terms_.erase(monomial);
}

std::int64_t Polynomial::constant_term() const {
    const auto found = terms_.find({});
    return found == terms_.end() ? 0 : found->second;
}

std::optional<std::int64_t> Polynomial::constant() const {
    if (terms_.size() > terms_.count({})) return std::nullopt;
    return constant_term();
}

bool Polynomial::mentions(Atom atom) const {
    return std::ranges::any_of(terms_, [&](const auto& term) { return std::ranges::binary_search(term.first, atom); });
}

std::optional<Polynomial> Polynomial::stride(Atom atom) const {
    Polynomial found;
    for (const auto& [monomial, coefficient] : terms_) {
        Monomial others = monomial;
        const std::size_t power = std::erase(others, atom);
        if (power > 1) return std::nullopt;
        if (power == 1) found.add(others, coefficient);
    }
    return found;
}

Polynomial Polynomial::substitute(const std::function<Polynomial(Atom)>& value) const {
    Polynomial sum;
    for (const auto& [monomial, coefficient] : terms_) {
        Polynomial product = coefficient;
        for (const Atom atom : monomial) product = product * value(atom);
        sum = sum + product;
    }
    return sum;
}

Polynomial Polynomial::substitute(Atom atom, const Polynomial& value) const {
    return substitute([&](Atom other) { return other == atom ? value : of(other); });
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
    for (const auto& [monomial, coefficient] : b.terms_) a.add(monomial, coefficient);
    return a;
}

Polynomial operator-(Polynomial a, const Polynomial& b) {
    for (const auto& [monomial, coefficient] : b.terms_) a.add(monomial, wrapping_product(coefficient, -1));
    return a;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
    Polynomial product;
    for (const auto& [left, left_coefficient] : a.terms_) {
        for (const auto& [right, right_coefficient] : b.terms_) {
            Polynomial::Monomial both;
            std::ranges::merge(left, right, std::back_inserter(both));
            product.add(both, wrapping_product(left_coefficient, right_coefficient));
        }
    }
    return product;
}

std::optional<Polynomial> polynomial_of(ir::Node node, const std::function<std::optional<Polynomial>(ir::Node)>& leaf) {
    if (const auto number = node.integer()) return Polynomial(*number);
    if (node.is(Kind::Cast) || node.is(Kind::Unary, Op::Plus)) return polynomial_of(node.value(), leaf);
    if (node.is(Kind::Unary, Op::Negate)) {
        const auto operand = polynomial_of(node.value(), leaf);
        return operand ? std::optional(0 - *operand) : std::nullopt;
    }
    const std::int64_t shift = node.is(Kind::Binary, Op::ShiftLeft) ? node.right().integer().value_or(-1) : -1;
    const bool shifts = shift >= 0 && shift <= max_shift;
    if (!shifts && !(node.is(Kind::Binary) && node.op() >= Op::Add && node.op() <= Op::Multiply)) return leaf(node);

    const auto left = polynomial_of(node.left(), leaf);
    const auto right = shifts ? Polynomial(std::int64_t{1} << shift) : polynomial_of(node.right(), leaf);
    if (!left || !right || left->terms().size() * right->terms().size() > max_terms) return std::nullopt;
    if (node.op() == Op::Add) return *left + *right;
    return node.op() == Op::Subtract ? *left - *right : *left * *right;
}

}  // namespace gpucheck::facts
