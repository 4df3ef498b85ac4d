#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "analyzer/kernels/strides.h"
#include "analyzer/library/algebra.h"
#include "fixers/kernels/kernel_launch.h"
#include "rules/check.h"

namespace gpucheck::rules {
namespace {

using facts::Access;
using facts::Axis;
using facts::Kernel;
using facts::Strides;

/// Under `if (threadIdx.x < 8)` there is too little of a warp left for it to matter.
bool is_for_few_threads(const Kernel& kernel, Node node) {
    constexpr std::int64_t few = 8;
    for (Node branch = node.enclosing(Kind::If); branch; branch = branch.enclosing(Kind::If)) {
        const Node test = branch.condition();
        if (!test.is(Kind::Binary, Op::Less) || !branch.body().contains(node)) continue;
        const std::optional<facts::Polynomial> bound = kernel.number_at(test.right());
        if (kernel.number_at(test.left()) == kernel.indices.builtin("threadIdx", "x") && bound &&
            bound->constant().value_or(few + 1) <= few)
            return true;
    }
    return false;
}

bool is_uncoalesced(const Kernel& kernel, Strides& strides, const Access& access, Axis lanes) {
    return kernel.is_global(access) && access.reach == facts::Reach::All && strides.is_scattered(access, lanes) &&
           !is_for_few_threads(kernel, access.node);
}

/// Triton lays its threads along any axis of a block that is contiguous. A narrow block beside wider ones moves too
/// little to matter.
bool is_uncoalesced_block(const Kernel& kernel, Strides& strides, const Access& access) {
    const unsigned lanes = kernel.indices.lanes(access.offset);
    const auto is_wider = [&](const Access& other) {
        return std::popcount(unsigned{kernel.indices.lanes(other.offset)}) > std::popcount(lanes);
    };
    const auto scatters = [&](Axis axis) {
        return (lanes >> static_cast<unsigned>(axis) & 1U) == 0 || strides.is_scattered(access, axis);
    };
    return lanes != 0 && std::bit_width(lanes) <= 3 && scatters(Axis::X) && scatters(Axis::Y) && scatters(Axis::Z) &&
           std::ranges::none_of(kernel.accesses, is_wider);
}

/// Whether a row is one axis, of a length that is not known, and programs run along it, as they do over heads.
bool has_program_for_each_column(const Kernel& kernel, const Access& access) {
    const facts::Polynomial step = kernel.indices.as_launched(kernel.indices.step(access.offset, Axis::X).value_or(0));
    const std::vector<facts::Polynomial::Atom> sizes = facts::atoms_of(step);
    if (sizes.size() != 1) return false;
    std::optional<facts::Launched> launched = facts::first_launch(kernel);
    const facts::Polynomial row = launched ? launched->densely(launched->given(facts::Polynomial::of(sizes[0]))) : step;
    return facts::atoms_of(row).size() == 1 &&
           std::ranges::any_of(facts::atoms_of(access.offset), [&](facts::Polynomial::Atom atom) {
               return kernel.indices[atom].sources == facts::Sources(facts::Source::Block) &&
                      access.offset.stride(atom) == facts::Polynomial(access.bytes);
           });
}

void check_blocks(const Kernel& kernel, Report& report) {
    Strides strides(kernel);
    const auto first = std::ranges::find_if(
        kernel.accesses, [&](const Access& access) { return is_uncoalesced_block(kernel, strides, access); });
    if (first == kernel.accesses.end()) return;
    Draft& draft = report.add(
        first->node,
        fmt::format("{} moves by a whole row from one lane of its block to the next, so each lane needs its own memory "
                    "transaction",
                    quote(first->node)),
        "Let a `tl.arange` run along the contiguous axis, with a two-dimensional block if the other one is reduced");
    if (has_program_for_each_column(kernel, *first))
        draft.lower("the rows may be short, and neighbouring programs read the rest of them from the cache");
}

bool asks_for_column_order(const Facts& facts) {
    return std::ranges::any_of(facts.all(Kind::Call), [](Node call) {
        return call.keyword("order").name() == "F" ||
               library::algebra_of(call.callee().name().str()) == library::Algebra::ColumnOrder;
    });
}

}  // namespace

void check_uncoalesced_access(const Facts& facts, Report& report) {
    for (const Kernel& kernel : facts::analyze_kernels(facts)) {
        if (kernel.is_triton) check_blocks(kernel, report);
        if (kernel.is_triton || kernel.has_single_lane() || facts::launches_kernels(kernel.function) ||
            asks_for_column_order(facts))
            continue;
        Strides strides(kernel);
        const Access* first = nullptr;
        for (const Access& access : kernel.accesses) {
            if (is_uncoalesced(kernel, strides, access, Axis::X) &&
                (first == nullptr ||
                 (access.node.statement() == first->node.statement() && access.node.precedes(first->node))))
                first = &access;
        }
        if (first == nullptr) continue;
        const bool swap_helps = std::ranges::none_of(kernel.accesses,
                                                     [&](const Access& access) {
                                                         return is_uncoalesced(kernel, strides, access, Axis::Y);
                                                     }) &&
                                kernel.indices.step(first->offset, Axis::Y) &&
                                std::ranges::any_of(kernel.accesses, [&](const Access& access) {
                                    return kernel.indices.step(access.offset, Axis::Y).value_or(0) != 0;
                                });
        const std::optional<std::int64_t> bytes =
            kernel.indices.as_launched(kernel.indices.step(first->offset, Axis::X).value_or(0)).constant();
        report
            .add(first->node,
                 fmt::format("{} moves by {} from one `threadIdx.x` to the next, so each thread of a warp needs its "
                             "own memory transaction",
                             quote(first->node), bytes ? fmt::format("{} bytes", *bytes) : "a whole row"),
                 swap_helps ? "Let `threadIdx.x` run along the last axis, and `threadIdx.y` down the rows"
                            : "Let neighbouring threads touch neighbouring elements: give each row to a warp, change "
                              "the layout, or go through a shared tile")
            .because(kernel.function.contains(first->node) ? Node() : kernel.function,
                     "this kernel gives it the address")
            .fix([&] { return swap_helps ? fixers::swap_axes(kernel) : std::nullopt; });
    }
}

}  // namespace gpucheck::rules
