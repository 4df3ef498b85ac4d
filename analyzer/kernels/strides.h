#pragma once

#include <optional>

#include "analyzer/kernels/host/launched.h"

namespace gpucheck::facts {

/// How far apart the addresses of neighbouring threads are.
class Strides {
public:
    explicit Strides(const Kernel& kernel) : kernel_(kernel) {}

    /// Whether neighbours along an axis reach addresses that are a row, or a whole 32-byte sector, apart.
    bool is_scattered(const Access& access, Axis axis);

private:
    bool is_row(const Access& access, const Polynomial::Monomial& step, Polynomial::Atom multiplier);
    /// What the first launch passes for a value.
    Polynomial given(const Polynomial& value);

    const Kernel& kernel_;
    std::optional<Launched> launched_;
};

}  // namespace gpucheck::facts
