#include <fmt/core.h>

#include <algorithm>

#include "analyzer/kernels/kernel.h"
#include "rules/check.h"

namespace gpucheck::rules {
namespace {

using facts::Kernel;

/// Up to this many atomics cost no more than the reduction would.
constexpr std::int64_t few_threads = 256;

bool has_few_threads(const Kernel& kernel) {
    return !kernel.launches.empty() && std::ranges::all_of(kernel.launches, [&](const facts::KernelLaunch& launch) {
        if (launch.is_triton) return !kernel.has_blocks && launch.grid.total().value_or(few_threads) < few_threads;
        const std::int64_t threads = launch.block.total().value_or(few_threads);
        return threads == 1 ||
               facts::fold(Op::Multiply, launch.grid.total().value_or(few_threads), threads).value_or(few_threads) <
                   few_threads;
    });
}

}  // namespace

void check_contended_atomic(const Facts& facts, Report& report) {
    for (const Kernel& kernel : facts::analyze_kernels(facts)) {
        if (has_few_threads(kernel)) continue;
        for (const facts::Access& access : kernel.accesses) {
            if (!access.is_atomic || !kernel.is_global(access) || access.reach != facts::Reach::All) continue;
            // One whose result is used hands out slots, which no reduction can do.
            if (access.node.statement() != access.node) continue;
            // The compiler merges a warp's integer atomics by itself.
            if (access.precision == facts::Precision::Integer || !kernel.indices.sources(access.offset).empty())
                continue;
            report.add(access.node,
                       fmt::format("Every {} applies {} to the same address, so they take turns",
                                   !kernel.is_triton   ? "thread"
                                   : kernel.has_blocks ? "lane"
                                                       : "program",
                                   quote(access.node)),
                       kernel.is_triton ? "Give each program a block of elements, reduce it with `tl.sum`, and do one "
                                          "atomic with the result"
                       : facts.is_python()
                           ? "Reduce within each block in `cuda.shared.array`, and let one thread for each "
                             "block do the atomic; or use `@cuda.reduce`"
                           : "Reduce within each block first, with `__shfl_down_sync` or `cub::BlockReduce`, "
                             "and let one thread for each block do the atomic");
        }
    }
}

}  // namespace gpucheck::rules
