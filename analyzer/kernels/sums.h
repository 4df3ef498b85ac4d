#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/kernels/kernel.h"

// What a kernel's sums of products compute.
namespace gpucheck::facts {

/// The loops with some bits, outermost first.
std::vector<const DeviceLoop*> loops_in(const Kernel& kernel, std::uint64_t bits);

/// Whether a sum is one element of a matrix product, of which at most one operand comes from a shared tile.
bool is_matrix_product(const Kernel& kernel, const Sum& sum);

/// The loops over channels and taps, if a sum is a dense convolution from global memory, of more than a few channels.
std::vector<const DeviceLoop*> convolution_loops(const Kernel& kernel, const Sum& sum);

}  // namespace gpucheck::facts
