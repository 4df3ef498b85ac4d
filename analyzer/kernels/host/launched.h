#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/kernels/kernel.h"

namespace gpucheck::facts {

/// A kernel as one launch runs it. The host's integers are polynomials too, in the sizes of its tensors, so that a
/// bound in the kernel can be compared with the grid or with a buffer's shape.
class Launched {
public:
    /// `calls` lead to the launch. Without them, a function's one caller is followed.
    Launched(const Kernel& kernel, KernelLaunch launch, std::vector<Site> calls = {});

    /// The kernel's unknowns, and then the host's.
    const Indices& indices() const { return indices_; }
    const KernelLaunch& launch() const { return launch_; }

    /// A value of the kernel, with what the launch passes put in.
    Polynomial given(const Polynomial& value);
    /// The same, if that comes to a number.
    std::optional<std::int64_t> constant(const Polynomial& value) {
        return indices_.as_launched(given(value)).constant();
    }
    Polynomial grid(std::size_t axis) { return extent(launch_.grid, axis); }
    Polynomial block(std::size_t axis) { return extent(launch_.block, axis); }
    /// An expression of the host, or of the kernel's decorators.
    Polynomial number(const Site& site);
    /// Whether the host or the kernel tests that a size divides evenly, or is one of a few values.
    bool tests_remainder_of(const Polynomial& size);

    // Tensors, in sizes.cpp
    /// The expression or parameter that gives a tensor its shape.
    Site source_of(Site tensor);
    /// The sizes that it was made with, if they are written out.
    std::vector<Polynomial> shape(const Site& tensor);
    Polynomial size(const Site& tensor, std::int64_t axis);
    /// Whether a number is that of all its elements.
    bool counts_elements(const Polynomial& count, const Site& tensor);
    /// With each stride that of a contiguous tensor, where the rank is known, and each named sum written out.
    Polynomial densely(const Polynomial& value) const;

private:
    Polynomial given_atom(Polynomial::Atom atom);
    Polynomial as_one_size(const Polynomial& sum);
    Polynomial compute(const Site& site);
    Polynomial variable(const Site& name);
    Polynomial parameter_value(ir::Node parameter);
    std::optional<Polynomial> called(const Site& call);
    Polynomial extent(const Extent& extent, std::size_t axis);
    Polynomial opaque(const Site& site, const std::string& key);
    bool is_listed_by_caller(const Polynomial& size);
    void add_host(const Site& inside);
    Site argument(const Site& parameter);
    static ir::Node only_definition(const Site& name);
    static std::string key_at(const Site& site);

    std::optional<Polynomial> measure(const Site& site);
    Polynomial elements(const Site& tensor);
    Polynomial stride(const Site& tensor, std::int64_t axis);

    const Kernel& kernel_;
    KernelLaunch launch_;
    std::vector<Site> calls_;
    Indices indices_;
    std::map<Polynomial::Atom, Polynomial> given_;
    std::map<std::string, Polynomial> numbers_;
    std::vector<Site> hosts_;  ///< The functions that numbers have been followed into.
    std::optional<std::vector<Polynomial>> tested_;
    int depth_ = 0;
};

/// A kernel's first launch that is not a test's, unless the kernel is.
std::optional<Launched> first_launch(const Kernel& kernel);

/// Whether something holds of a launch for one of the calls of its function, or else as it stands.
bool for_some_caller(const Kernel& kernel, const KernelLaunch& launch, const std::function<bool(Launched&)>& holds);

}  // namespace gpucheck::facts
