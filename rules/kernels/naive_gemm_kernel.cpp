#include <fmt/core.h>

#include <string>

#include "analyzer/kernels/sums.h"
#include "rules/check.h"

namespace gpucheck::rules {
namespace {

using facts::Access;
using facts::Kernel;

std::string remedy_for(const Kernel& kernel) {
    if (kernel.is_triton) return "Call `torch.matmul`, or load two-dimensional tiles and multiply them with `tl.dot`";
    return kernel.facts->is_python()
               ? "Use cuBLAS through `cupy.matmul` or `torch.matmul`, or stage tiles in `cuda.shared.array`"
               : "Call `cublasSgemm`, which for row-major `C = A * B` is `cublasSgemm(handle, CUBLAS_OP_N, "
                 "CUBLAS_OP_N, n, m, k, &one, B, n, A, k, &zero, C, n)`, or stage tiles in shared memory";
}

}  // namespace

void check_naive_gemm_kernel(const Facts& facts, Report& report) {
    for (const Kernel& kernel : facts::analyze_kernels(facts)) {
        for (const facts::Sum& sum : kernel.sums) {
            if (!facts::is_matrix_product(kernel, sum)) continue;
            const Access& left = kernel.accesses[sum.product.left];
            const Access& right = kernel.accesses[sum.product.right];
            const std::string operands = kernel.is_global(left) && kernel.is_global(right)
                                             ? fmt::format("{} and {}", quote(left.node), quote(right.node))
                                             : quote((kernel.is_global(left) ? left : right).node);
            report.add(facts::loops_in(kernel, sum.loops).back()->node,
                       fmt::format("{}, reading {} straight from global memory",
                                   kernel.is_triton ? "This loop computes a matrix product without `tl.dot`"
                                                    : "Each thread computes one element of a matrix product",
                                   operands),
                       remedy_for(kernel));
        }
    }
}

}  // namespace gpucheck::rules
