#include "analyzer/kernels/strides.h"

#include <algorithm>
#include <utility>

#include "analyzer/facts/roles.h"

namespace gpucheck::facts {
namespace {

constexpr std::int64_t sector_bytes = 32;
constexpr std::int64_t widest_load = 16;

bool is_named_as_small(const Indices::Unknown& unknown) {
    const Roles roles = roles_of(unknown.name);
    const bool of_rows = roles.has({Role::Sample, Role::Batch, Role::Time, Role::Step, Role::Part});
    return roles.has(Role::Statistic) || (!of_rows && roles.has(Role::Extent));
}

/// Whether an address uses a number as the length of a row: something runs along that row, or is tested against it,
/// and all that is further out is a multiple of it. A window's step, in `row * width + x * step + tap`, is not.
bool is_used_as_row(const Kernel& kernel, const Access& access, const Polynomial::Monomial& step,
                    Polynomial::Atom multiplier) {
    const Indices& indices = kernel.indices;
    const auto is_length = [&](Polynomial::Atom atom) {
        const Indices::Unknown& unknown = indices[atom];
        const bool is_block_size = kernel.is_triton && access.offset.stride(atom) != Polynomial(0) &&
                                   std::ranges::any_of(atoms_of(access.offset), [&](Polynomial::Atom lane) {
                                       return indices[lane].form == Form::Lane && indices[lane].right.mentions(atom);
                                   });
        return unknown.is_size && (unknown.name || unknown.form == Form::Extent) && !is_block_size &&
               std::ranges::count(step, atom) == 0 && !indices.varies(Polynomial::of(atom)) && !unknown.usual &&
               !is_named_as_small(unknown);
    };
    bool runs_along = false;
    for (const auto& [factors, coefficient] : access.offset.terms()) {
        if (std::ranges::count(factors, multiplier) > 0 || !indices.varies(term_of(factors, 1))) continue;
        if (std::ranges::any_of(factors, is_length)) return false;
        runs_along = true;
    }
    return runs_along || std::ranges::any_of(kernel.conditions, [&](const Condition& condition) {
               return condition.test.op == ir::Op::Less && condition.test.right == Polynomial::of(multiplier);
           });
}

}  // namespace

Polynomial Strides::given(const Polynomial& value) {
    if (!launched_) {
        if (std::optional<Launched> first = first_launch(kernel_)) launched_.emplace(std::move(*first));
    }
    return launched_ ? launched_->given(value) : value;
}

bool Strides::is_row(const Access& access, const Polynomial::Monomial& step, Polynomial::Atom multiplier) {
    const Indices::Unknown& unknown = kernel_.indices[multiplier];
    if (!unknown.is_size) return false;
    if (unknown.form == Form::Extent) return true;
    const Polynomial passed = given(Polynomial::of(multiplier));
    // A row is short if an unrolled loop runs along all of it, whether its length is passed as a size or as a stride.
    const auto is_unrolled_over = [&](const DeviceLoop& loop) {
        if (!loop.is_unrolled || !loop.stop) return false;
        return *loop.stop == Polynomial::of(multiplier) ||
               (launched_ && launched_->densely(given(*loop.stop)) == launched_->densely(passed));
    };
    if (std::ranges::any_of(kernel_.loops, is_unrolled_over)) return false;
    if (const auto known = passed.constant()) return *known * access.bytes >= sector_bytes;
    const Indices& indices = launched_ ? launched_->indices() : kernel_.indices;
    const Indices::Unknown* const stride = indices.only(passed, Form::Stride);
    if (stride != nullptr && !stride->is_size) return false;
    if (stride != nullptr) return stride->left != Polynomial(0) || is_used_as_row(kernel_, access, step, multiplier);
    if (is_named_as_small(unknown)) return false;
    return std::ranges::any_of(atoms_of(passed),
                               [&](Polynomial::Atom atom) { return indices[atom].form == Form::Extent; }) ||
           is_used_as_row(kernel_, access, step, multiplier);
}

bool Strides::is_scattered(const Access& access, Axis axis) {
    const std::optional<Polynomial> step = kernel_.indices.step(access.offset, axis);
    if (!step) return false;
    const Polynomial bytes = kernel_.indices.as_launched(*step);
    // Two vector loads for each thread still use every byte that they fetch.
    const std::int64_t least = access.bytes == widest_load ? sector_bytes + 1 : sector_bytes;
    return std::ranges::any_of(bytes.terms(), [&](const auto& term) {
        const auto& [factors, coefficient] = term;
        return coefficient >= least || coefficient <= -least ||
               std::ranges::any_of(factors, [&](Polynomial::Atom atom) { return is_row(access, term.first, atom); });
    });
}

}  // namespace gpucheck::facts
