#include <fmt/core.h>

#include <vector>

#include "analyzer/kernels/sums.h"
#include "rules/check.h"

namespace gpucheck::rules {

void check_naive_conv_kernel(const Facts& facts, Report& report) {
    for (const facts::Kernel& kernel : facts::analyze_kernels(facts)) {
        for (const facts::Sum& sum : kernel.sums) {
            const std::vector<const facts::DeviceLoop*> loops = facts::convolution_loops(kernel, sum);
            if (loops.empty()) continue;
            report
                .add(loops.front()->node,
                     fmt::format(
                         "These loops compute a dense convolution, reading {} and {} straight from global memory",
                         quote(kernel.accesses[sum.product.left].node), quote(kernel.accesses[sum.product.right].node)),
                     fmt::format("Call {}, and keep only what follows the convolution in the kernel",
                                 facts.is_python() ? "`F.conv2d` or its kin for other ranks and for transposed forms"
                                                   : "`at::conv2d` and its kin, or `cudnnConvolutionForward`"))
                .because(sum.node, "the products are summed here");
            break;
        }
    }
}

}  // namespace gpucheck::rules
