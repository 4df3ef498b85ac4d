#pragma once

#include <vector>

#include "analyzer/kernels/host/deliveries.h"
#include "fixers/safety/rewrite.h"

// Moves in the host's code around a launch.
namespace gpucheck::fixers {

/// A function's launches go from the default stream to PyTorch's current one.
void moves_to_current_stream(Rewrite& rewrite, ir::Node function);

/// A kernel reads contiguous copies of some of the tensors that its launch is handed.
void reads_copies(Rewrite& rewrite, const std::vector<facts::Handover>& copied,
                  const std::vector<facts::Handover>& all);

/// The kernels that get the result of `contiguous()` read the view itself, of a rank.
void reads_view(Rewrite& rewrite, ir::Node copy, std::size_t rank);

}  // namespace gpucheck::fixers
