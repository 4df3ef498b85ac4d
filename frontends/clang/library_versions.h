#pragma once

#include <string>
#include <vector>

namespace gpucheck::frontends::cpp {

/// The version macros of the CUDA, cuDNN, cuBLAS, NCCL, TensorRT, libtorch and OpenCV headers in an include folder, as
/// `-DNAME=VALUE`. They decide which `#if` branches a build compiles. The rest of those headers is known by name.
std::vector<std::string> library_versions(const std::string& folder);

}  // namespace gpucheck::frontends::cpp
