#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/facts/control.h"

namespace gpucheck::facts {

/// The size of a grid or a block.
struct Extent {
    ir::Node written;  ///< In the launch itself.
    ir::Node list;     ///< The `dim3` or tuple that gives the sizes, if there is one.
    std::array<std::optional<std::int64_t>, 3> sizes;
    std::vector<ir::Node> axes;  ///< The items of that list, or else the one expression that gives the size.

    std::optional<std::int64_t> total() const;
};

/// `kernel<<<grid, block>>>(...)`, Numba's `kernel[grid, block](...)` or Triton's `kernel[grid](...)`.
struct KernelLaunch {
    Site site;
    Extent grid;
    Extent block;
    bool is_triton = false;  ///< It has no block.
};

std::optional<KernelLaunch> launch_at(const Facts& facts, ir::Node node);

/// The kernel that a launch runs, if there is just one.
Definition launched_kernel(const KernelLaunch& launch);

/// A unit's launches, in order.
const std::vector<KernelLaunch>& launches_in(const Facts& facts);

/// The first few launches of a kernel, in any unit. A call of a device function is one with no grid.
std::vector<KernelLaunch> launches_of(const Facts& facts, ir::Node kernel);

/// Whether nothing launches or names a kernel, in a source file that launches others.
bool is_left_over(const Facts& facts, ir::Node kernel);

/// Whether a launch in C++ names no stream, or stream 0.
bool is_on_default_stream(const Facts& facts, ir::Node launch);

/// The function that holds a node. The lambda of a dispatch macro is a part of the function around it.
ir::Node host_function(ir::Node node);

/// Whether a kernel launches others, and so only hands out the work.
bool launches_kernels(ir::Node kernel);

/// What a name stands for: a local's value, or that of a global that is assigned once. Anything else is its own answer.
ir::Node definition_of(const Facts& facts, ir::Node node);

/// The value of an integer expression, where constants, defaults and callers settle it.
std::optional<std::int64_t> constant_of(const Facts& facts, ir::Node node);

/// The value that all the launches give to a kernel's parameter, which may be a template's.
std::optional<std::int64_t> launched_with(const std::vector<KernelLaunch>& launches, ir::Node parameter);

/// What a launch passes for a parameter of its kernel, or else its default. Absent if that cannot be told.
ir::Node argument_for(const KernelLaunch& launch, ir::Node parameter);

/// Integer arithmetic as C does it. Nothing for other operators, or for very large numbers.
std::optional<std::int64_t> fold(ir::Op op, std::int64_t left, std::int64_t right);

}  // namespace gpucheck::facts
