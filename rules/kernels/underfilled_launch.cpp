#include <fmt/core.h>

#include <algorithm>

#include "analyzer/kernels/host/launched.h"
#include "fixers/kernels/kernel_launch.h"
#include "rules/check.h"

namespace gpucheck::rules {
namespace {

using facts::DeviceLoop;
using facts::Kernel;
using facts::KernelLaunch;

constexpr std::int64_t warp = 32;
constexpr std::int64_t large_grid = 64;
constexpr std::int64_t long_loop = 1024;

/// A loop through global memory that is long, or as long as an unknown argument of this launch says.
bool runs_through_data(const Kernel& kernel, const KernelLaunch& launch, const DeviceLoop& loop) {
    if (!loop.start || !loop.stop) return false;
    const facts::Polynomial length = kernel.indices.as_launched(*loop.stop - *loop.start);
    const bool may_be_long = length.constant_term() >= long_loop || length.constant_term() <= -long_loop ||
                             std::ranges::any_of(facts::atoms_of(length), [&](facts::Polynomial::Atom atom) {
                                 return kernel.indices[atom].is_size;
                             });
    const auto is_long = [&](facts::Launched& launched) {
        const facts::Polynomial most = launched.indices().as_launched(launched.given(*loop.stop));
        return length.constant() || most.constant().value_or(long_loop) >= long_loop ||
               loop.step.value_or(1).constant_term() < 0;
    };
    return may_be_long &&
           std::ranges::any_of(kernel.accesses,
                               [&](const facts::Access& access) {
                                   return kernel.is_global(access) &&
                                          (kernel.indices.loops(access.offset) & loop.bit) != 0;
                               }) &&
           facts::for_some_caller(kernel, launch, is_long);
}

const DeviceLoop* serial_loop(const Kernel& kernel, const KernelLaunch& launch) {
    if (facts::launches_kernels(kernel.function)) return nullptr;
    const bool is_one_block = launch.grid.total() == 1;
    const bool is_narrow =
        facts::fold(Op::Multiply, launch.grid.total().value_or(warp), launch.block.total().value_or(warp))
            .value_or(warp) < warp;
    const auto found = std::ranges::find_if(kernel.loops, [&](const DeviceLoop& loop) {
        const bool alone =
            is_narrow || loop.reach == facts::Reach::One || (loop.reach == facts::Reach::Leaders && is_one_block);
        // A leader that finishes what the other threads began is a different thing.
        const bool others_work = !is_narrow && std::ranges::any_of(kernel.accesses, [](const facts::Access& access) {
            return access.reach == facts::Reach::All;
        });
        return alone && !others_work && runs_through_data(kernel, launch, loop);
    });
    return found == kernel.loops.end() ? nullptr : &*found;
}

bool has_small_blocks(const Kernel* kernel, const KernelLaunch& launch) {
    const auto has_large_grid = [](facts::Launched& launched) {
        const facts::Polynomial blocks = launched.grid(0) * launched.grid(1) * launched.grid(2);
        return launched.indices().as_launched(blocks).constant().value_or(large_grid) >= large_grid;
    };
    return launch.block.total().value_or(warp) < warp && launch.grid.total().value_or(large_grid) >= large_grid &&
           (kernel == nullptr || facts::for_some_caller(*kernel, launch, has_large_grid));
}

}  // namespace

void check_underfilled_launch(const Facts& facts, Report& report) {
    for (const KernelLaunch& launch : facts::launches_in(facts)) {
        const Node node = launch.site.node;
        if (launch.is_triton || facts.always(node, Context::Kernel)) continue;
        const Kernel* const kernel = facts::analyze_launched(launch);
        const bool can_edit = kernel != nullptr && kernel->facts == &facts;
        const Node name = node.callee().is(Kind::Index) ? node.callee().object() : node.callee();
        if (has_small_blocks(kernel, launch)) {
            report
                .add(node,
                     fmt::format("{} runs in blocks of {}, which leaves most of each 32-thread warp idle", quote(name),
                                 launch.block.total() == 1
                                     ? "one thread"
                                     : fmt::format("{} threads", launch.block.total().value_or(0))),
                     "Launch blocks of 128 or 256 threads, and fewer of them")
                .fix([&] { return can_edit ? fixers::widen_blocks(*kernel, launch) : std::nullopt; });
        } else if (const DeviceLoop* const loop = kernel != nullptr ? serial_loop(*kernel, launch) : nullptr) {
            report
                .add(node,
                     fmt::format("{} goes through its data in {}, while the rest of the GPU idles", quote(name),
                                 launch.block.total() == 1 || loop->reach != facts::Reach::All ? "one thread"
                                                                                               : "a few threads"),
                     "Spread the elements over a grid of threads, with a parallel reduction or scan if they depend on "
                     "each other")
                .because(kernel->facts->locate(loop->node.header()), "the loop is here")
                .fix([&] { return can_edit ? fixers::spread_over_grid(*kernel, launch, *loop) : std::nullopt; });
        }
    }
}

}  // namespace gpucheck::rules
