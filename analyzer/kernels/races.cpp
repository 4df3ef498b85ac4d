#include "analyzer/kernels/races.h"

#include <algorithm>
#include <bit>
#include <string_view>

#include "analyzer/kernels/host/launched.h"

namespace gpucheck::facts {
namespace {

using ir::Kind;
using ir::Node;
using ir::Op;

constexpr std::int64_t warp = 32;
constexpr std::int64_t all_lanes = 0xffffffff;

bool has_one_warp(const Kernel& kernel) {
    return !kernel.launches.empty() && std::ranges::all_of(kernel.launches, [](const KernelLaunch& launch) {
        return launch.block.total().value_or(warp + 1) <= warp;
    });
}

/// Whether more than one warp gets to an access.
bool is_for_many_warps(const Kernel& kernel, const Access& access) {
    return access.reach == Reach::All && std::ranges::none_of(kernel.tests_of(access), [&](const Test& test) {
               return test.op == Op::Less && kernel.indices.sources(test.left).has(Source::Thread) &&
                      kernel.indices.as_launched(test.right).constant().value_or(warp + 1) <= warp;
           });
}

bool is_last_of_block(std::int64_t element) {
    constexpr std::int64_t most_threads = 1024;
    return element < most_threads && std::has_single_bit(static_cast<std::uint64_t>(element + 1));
}

/// Whether two accesses may be to one element. An array may be cut into parts, which start at different offsets.
bool may_meet(const Kernel& kernel, const Access& fixed, const Access& other) {
    const Indices& indices = kernel.indices;
    const Polynomial apart = indices.as_launched(other.offset - fixed.offset);
    const Polynomial start = apart.substitute(
        [&](Polynomial::Atom atom) { return indices.varies(Polynomial::of(atom)) ? 0 : Polynomial::of(atom); });
    if (start == Polynomial(0)) return true;
    if (!indices.sources(other.offset).has(Source::Thread)) return false;
    if (const auto bytes = start.constant())
        return *bytes < 0 && (*bytes > -warp * other.bytes || is_last_of_block(-*bytes / other.bytes));
    // The last element of a block's part.
    return start.terms().size() == 2 && start.constant_term() == other.bytes;
}

/// Whether something that may be a barrier comes after one position and no later than another, in some loops.
bool has_barrier(const Kernel& kernel, std::size_t after, std::size_t until, std::uint64_t loops = 0) {
    return std::ranges::any_of(kernel.barriers, [&](const Barrier& barrier) {
        return barrier.kind != Barrier::Kind::Shuffle && barrier.position >= after && barrier.position <= until &&
               (barrier.loops & loops) == loops;
    });
}

/// Whether the second may follow the first with no barrier between, in the same pass of a loop or in the next.
bool follows_at_once(const Kernel& kernel, std::size_t first, std::size_t second) {
    const Access& one = kernel.accesses[first];
    const Access& other = kernel.accesses[second];
    if (first < second) return !exclusive(one.node, other.node) && !has_barrier(kernel, first + 1, second);
    // Buffers that take turns are told apart by a number that follows the loop.
    const std::uint64_t loops = one.loops & other.loops;
    return loops != 0 && (kernel.indices.derived({one.offset, other.offset}).loops & loops) == 0 &&
           !has_barrier(kernel, first + 1, kernel.accesses.size(), loops) && !has_barrier(kernel, 0, second, loops);
}

bool races(const Kernel& kernel, const Access& first, const Access& second) {
    if (first.array != second.array) return false;
    if (first.is_atomic) return !second.writes && (may_meet(kernel, first, second) || may_meet(kernel, second, first));
    const bool writes_it_back = second.offset == first.offset && kernel.number_at(first.node) == second.value;
    return second.writes && !writes_it_back && may_meet(kernel, first, second);
}

bool has_full_mask(const Kernel& kernel, Node shuffle) {
    const Node mask = definition_of(*kernel.facts, shuffle.positional(0));
    const bool is_inverted_zero = mask.is(Kind::Unary, Op::Invert) && mask.value().integer() == 0;
    return mask.integer() == all_lanes || mask.integer() == -1 || is_inverted_zero;
}

/// Whether a test of `threadIdx` against a size that comes at run time may part a block, or with `in_warp`, a warp.
bool parts_threads(const Kernel& kernel, const Test& test, bool in_warp) {
    const Indices& indices = kernel.indices;
    const Polynomial difference = test.left - test.right;
    const auto is_mentioned = [&](std::string_view axis) {
        return difference.mentions(atoms_of(indices.builtin("threadIdx", axis).value_or(0)).front());
    };
    if (test.op != Op::Less || !(is_mentioned("x") || (!in_warp && (is_mentioned("y") || is_mentioned("z")))))
        return false;
    const Polynomial& bound = indices.sources(test.left).has(Source::Thread) ? test.right : test.left;
    return std::ranges::any_of(atoms_of(bound), [&](Polynomial::Atom atom) {
        const Indices::Unknown& unknown = indices[atom];
        return unknown.is_size && (unknown.name || unknown.form == Form::Extent);
    });
}

bool divides_evenly(const Kernel& kernel, const Test& test, bool in_warp) {
    const bool is_upper = kernel.indices.sources(test.left).has(Source::Thread);
    const Polynomial bound = is_upper ? test.right : test.left;
    const std::size_t axis = kernel.indices.step(test.left - test.right, Axis::X) == Polynomial(0) ? 1 : 0;
    return !kernel.launches.empty() && std::ranges::all_of(kernel.launches, [&](const KernelLaunch& launch) {
        Launched launched(kernel, launch);
        const Polynomial threads = launched.block(axis);
        const Polynomial size = launched.given(bound);
        if (size == threads || size == threads * launched.grid(axis) || launched.tests_remainder_of(size)) return true;
        const std::int64_t unit = in_warp ? warp : threads.constant().value_or(0);
        return unit > 0 && std::ranges::all_of(launched.indices().as_launched(size).terms(),
                                               [&](const auto& term) { return term.second % unit == 0; });
    });
}

}  // namespace

bool is_block_barrier(Node call) {
    const std::string_view name = call.callee().name().str();
    return call.is(Kind::Call) && (name.starts_with("__syncthreads") || name == "syncthreads");
}

std::vector<Race> races_in(const Kernel& kernel) {
    std::vector<Race> found;
    std::vector<std::size_t> shared;
    for (std::size_t at = 0; at < kernel.accesses.size(); ++at) {
        if (kernel.arrays[kernel.accesses[at].array].space == Space::Shared) shared.push_back(at);
    }
    if (has_one_warp(kernel)) return found;
    for (const std::size_t first : shared) {
        const Access& one = kernel.accesses[first];
        const bool is_broadcast = !one.writes && (one.bit & kernel.spread_reads) != 0 && is_for_many_warps(kernel, one);
        if (!is_broadcast && !(one.is_atomic && one.reach != Reach::One)) continue;
        // The nearest one only: a barrier before that guards the later ones too.
        std::vector<std::size_t> later = shared;
        std::ranges::rotate(later, std::ranges::upper_bound(later, first));
        const auto second = std::ranges::find_if(later, [&](std::size_t at) {
            return at != first && races(kernel, one, kernel.accesses[at]) && follows_at_once(kernel, first, at);
        });
        if (second == later.end()) continue;
        const Access& other = kernel.accesses[*second];
        if (std::ranges::none_of(found, [&](const Race& race) { return race.second->node == other.node; }))
            found.push_back({&one, &other});
    }
    return found;
}

std::vector<PartialBarrier> partial_barriers_in(const Kernel& kernel) {
    std::vector<PartialBarrier> found;
    for (const Barrier& barrier : kernel.barriers) {
        const bool in_warp = barrier.kind == Barrier::Kind::Shuffle;
        if (in_warp ? !has_full_mask(kernel, barrier.node) : !is_block_barrier(barrier.node)) continue;
        for (const Condition* const condition : kernel.conditions_from(barrier.condition)) {
            const Test& test = condition->test;
            const auto is_known = [&](const PartialBarrier& one) { return one.barrier->node == barrier.node; };
            if (condition->is_exit || !parts_threads(kernel, test, in_warp) || std::ranges::any_of(found, is_known))
                continue;
            if (!has_one_warp(kernel) && !divides_evenly(kernel, test, in_warp)) found.push_back({&barrier, &test});
        }
    }
    return found;
}

}  // namespace gpucheck::facts
