#pragma once

#include <vector>

#include "analyzer/kernels/kernel.h"
#include "fixers/safety/rewrite.h"

// Moves in device code.
namespace gpucheck::fixers {

/// Elements of global memory live in registers while a loop runs: read before it, and written after it.
void keeps_in_registers(Rewrite& rewrite, const facts::Kernel& kernel, const facts::DeviceLoop& loop,
                        const std::vector<const facts::Access*>& elements);

/// All the threads of a block wait for each other before a statement.
void waits_for_block(Rewrite& rewrite, const facts::Kernel& kernel, ir::Node statement);

/// Each row of a shared array grows by a word.
void pads_shared_array(Rewrite& rewrite, const facts::Kernel& kernel, const facts::DeviceArray& array);

}  // namespace gpucheck::fixers
