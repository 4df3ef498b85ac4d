#pragma once

#include <array>
#include <span>

#include "analyzer/library/api.h"

namespace gpucheck::library {

// Short names keep the rows readable.
using E = Effect;
using R = Result;
using T = Tag;

std::span<const Api> python_table();
std::span<const Api> torch_math_table();
std::span<const Api> torch_table();
std::span<const Api> numpy_table();
std::span<const Api> frameworks_table();
std::span<const Api> hub_table();
std::span<const Api> gpu_python_table();
std::span<const Api> cuda_table();
std::span<const Api> gpu_cpp_table();
std::span<const Api> cpp_table();

}  // namespace gpucheck::library
