#include <fmt/core.h>

#include <algorithm>

#include "analyzer/kernels/kernel.h"
#include "fixers/kernels/register_sum.h"
#include "rules/check.h"

namespace gpucheck::rules {
namespace {

using facts::Access;
using facts::DeviceLoop;
using facts::Kernel;

constexpr std::int64_t few_passes = 4;

/// `x += y`, `x = x + y` or `x = max(x, y)`, where `x` is the element that is stored to.
Node update_at(const Access& access) {
    Node target = access.node;
    while (target.parent().is(Kind::Member)) target = target.parent();
    const Node assignment = target.parent();
    if (!access.writes || access.is_atomic || !assignment.is(Kind::Assign)) return {};
    const bool reads_itself =
        std::ranges::any_of(assignment.value().subtree(), [&](Node part) { return ir::same_code(part, target); });
    return assignment.op() != Op::None || reads_itself ? assignment : Node();
}

/// The outermost loop on whose every iteration an access has the same address.
const DeviceLoop* steady_loop(const Kernel& kernel, const Access& access) {
    const DeviceLoop* found = nullptr;
    for (Node at = facts::repeating_loop(access.node); at; at = facts::repeating_loop(at)) {
        const DeviceLoop* const loop = kernel.loop_round(access, at);
        if (loop == nullptr || (kernel.indices.loops(access.offset) & loop->bit) != 0) break;
        if (std::ranges::any_of(at.subtree(),
                                [](Node node) { return facts::intrinsic_of(node) == library::Intrinsic::Barrier; }))
            break;
        found = loop;
    }
    return found;
}

/// Whether the loop touches other memory that might be the same, so that the compiler must store on each pass.
bool may_alias(const Kernel& kernel, const Access& sum, const DeviceLoop& loop) {
    const auto is_exempt = [&](const Access& access) {
        return kernel.arrays[access.array].type.has({ir::Flag::Restrict, ir::Flag::Volatile});
    };
    return !is_exempt(sum) && std::ranges::any_of(kernel.accesses, [&](const Access& other) {
        return (other.loops & loop.bit) != 0 && kernel.is_global(other) && !is_exempt(other) &&
               (other.array != sum.array || other.offset != sum.offset);
    });
}

}  // namespace

void check_global_accumulator(const Facts& facts, Report& report) {
    for (const Kernel& kernel : facts::analyze_kernels(facts)) {
        for (const DeviceLoop& loop : kernel.loops) {
            std::vector<const Access*> sums;
            for (const Access& access : kernel.accesses) {
                if (kernel.is_global(access) && update_at(access) && steady_loop(kernel, access) == &loop &&
                    may_alias(kernel, access, loop))
                    sums.push_back(&access);
            }
            if (sums.empty() || (kernel.passes(loop).value_or(few_passes + 1) <= few_passes &&
                                 facts::repeating_loop(sums[0]->node) == loop.node))
                continue;
            const Node update = update_at(*sums[0]);
            report
                .add(update,
                     fmt::format("{} is written back to global memory on every iteration of the loop",
                                 quote(update.target())),
                     "Accumulate in a local variable, and store it once after the loop")
                .because(loop.node, "the address is the same on every iteration")
                .fix([&] { return fixers::sum_in_registers(kernel, loop, sums); });
        }
    }
}

}  // namespace gpucheck::rules
