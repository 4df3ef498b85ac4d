#include <fmt/core.h>

#include "analyzer/kernels/races.h"
#include "fixers/kernels/add_barrier.h"
#include "rules/check.h"

namespace gpucheck::rules {

void check_unsafe_barrier(const Facts& facts, Report& report) {
    for (const facts::Kernel& kernel : facts::analyze_kernels(facts)) {
        if (kernel.is_triton) continue;
        const Level level = facts::is_left_over(facts, kernel.function) ? Level::Note : Level::Error;
        for (const facts::Race& race : facts::races_in(kernel)) {
            const bool after_atomics = race.first->is_atomic;
            report
                .add(race.second->node,
                     after_atomics ? fmt::format("{} is read while other warps may still be adding to it",
                                                 quote(race.second->node))
                                   : fmt::format("This store to {} may overwrite {} before a slower warp has read it",
                                                 quote(race.second->node), quote(race.first->node)),
                     fmt::format("Call `{}` between the two, where every thread of the block gets to it",
                                 facts.is_python() ? "cuda.syncthreads()" : "__syncthreads()"))
                .level(level)
                .because(race.first->node, after_atomics ? "no barrier follows these atomics"
                                                         : "all threads read it here, and no barrier follows")
                .fix([&] { return fixers::add_barrier(kernel, race); });
        }
        for (const auto& [barrier, test] : facts::partial_barriers_in(kernel)) {
            report
                .add(barrier->node,
                     fmt::format("{} waits for the whole {}, but the threads that fail {} never get to it",
                                 quote(barrier->node.callee()),
                                 barrier->kind == facts::Barrier::Kind::Shuffle ? "warp" : "block", quote(test->node)),
                     "Let every thread get there, and guard only the loads and stores, with a neutral value for the "
                     "rest")
                .level(level)
                .because(test->node, "this differs between the threads of the last block");
        }
    }
}

}  // namespace gpucheck::rules
