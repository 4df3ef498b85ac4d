#pragma once

#include <vector>

#include "analyzer/kernels/kernel.h"
#include "analyzer/library/layouts.h"

// Where the host's code takes a tensor: into which kernels, and what else it does with it.
namespace gpucheck::facts {

/// A use of a tensor's memory. Reading its sizes is none.
struct Delivery {
    Site use;
    std::vector<Site> calls;         ///< That lead there, outermost first.
    const Kernel* kernel = nullptr;  ///< Null for any use but a launch, and then the rest is empty.
    KernelLaunch launch;
    ir::Node parameter;
    bool is_whole = true;  ///< The pointer has not been moved.
};

/// The uses of a tensor or its pointer, in the order of the source, through variables and calls in either language.
std::vector<Delivery> deliveries_of(const Site& value);

/// A tensor whose memory a launch gets with no strides attached.
struct Handover {
    ir::Node tensor;
    ir::Node place;  ///< Its `data_ptr` call, or the Triton launch.
    Delivery delivery;
};

/// Those of a unit, by launch.
std::vector<std::vector<Handover>> handovers_in(const Facts& facts);

/// What a method call, an attribute or a function of `torch` does with a layout, and the tensor that it does that to.
library::LayoutOp layout_op_of(ir::Node node);
ir::Node tensor_of(const Facts& facts, ir::Node node);

/// Whether a kernel's argument in C++ points into a tensor, here or in a caller.
bool comes_from_tensor(const Site& argument);

}  // namespace gpucheck::facts
