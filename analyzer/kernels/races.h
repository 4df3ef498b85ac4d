#pragma once

#include <vector>

#include "analyzer/kernels/kernel.h"

// Barriers that a kernel lacks, and those that not all of its threads reach.
namespace gpucheck::facts {

/// Two accesses to shared memory with no barrier between them.
struct Race {
    const Access* first = nullptr;   ///< A read by all threads of one element, or an atomic.
    const Access* second = nullptr;  ///< A store, or a plain read. It may be in the next pass of a loop.
};
std::vector<Race> races_in(const Kernel& kernel);

/// A barrier or a shuffle of all lanes, and the test of the thread's index that keeps some threads from it.
struct PartialBarrier {
    const Barrier* barrier = nullptr;
    const Test* test = nullptr;
};
std::vector<PartialBarrier> partial_barriers_in(const Kernel& kernel);

/// Whether a call waits for all the threads of a block.
bool is_block_barrier(ir::Node call);

}  // namespace gpucheck::facts
