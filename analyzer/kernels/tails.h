#pragma once

#include <vector>

#include "analyzer/kernels/host/launched.h"

// The last block of an axis in Triton, which may reach beyond the data.
namespace gpucheck::facts {

/// An access along an axis whose size is rounded up to whole blocks.
struct Tail {
    const Access* access = nullptr;
    Polynomial::Atom lane = 0;
    Polynomial index;                  ///< The position along that axis.
    Polynomial size;                   ///< As the launch gives it.
    const DeviceLoop* loop = nullptr;  ///< If that is what moves along the axis.
    const Test* stale = nullptr;       ///< The mask's test of the axis, if there is one and the loop leaves it behind.
};

/// Those that no mask guards, or only a stale one, where nothing shows that the size is a multiple of the block.
std::vector<Tail> open_tails(const Kernel& kernel, Launched& launched);

}  // namespace gpucheck::facts
