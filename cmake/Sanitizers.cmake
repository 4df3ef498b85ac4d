# Builds for finding faults; see scripts/sanitize and scripts/fuzz. Both need Clang.
set(GPUCHECK_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")
option(GPUCHECK_FUZZ "Instrument the code for libFuzzer, and build tests/fuzz" OFF)

if(GPUCHECK_SANITIZE)
    add_compile_options(-fsanitize=${GPUCHECK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer
        -gline-tables-only)
    add_link_options(-fsanitize=${GPUCHECK_SANITIZE})
    # A sanitizer cannot see an index that is past the size of a vector or view, but within its allocation.
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
if(GPUCHECK_FUZZ)
    # Tracing comparisons slows the code severalfold. The dictionaries give the fuzzers their words instead.
    add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
endif()

# Has a target use one precompiled header of the standard library, which saves much of a sanitized build's time.
function(gpucheck_share_headers target)
    if(NOT GPUCHECK_SANITIZE OR target STREQUAL "gpu-code-checker-clang")
        return()
    endif()
    if(NOT TARGET gpucheck_headers)
        file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/empty.cpp" CONTENT "")
        add_library(gpucheck_headers OBJECT "${PROJECT_BINARY_DIR}/generated/empty.cpp")
        target_link_libraries(gpucheck_headers PRIVATE fmt::fmt)
        target_compile_options(gpucheck_headers PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
        target_precompile_headers(gpucheck_headers PRIVATE <algorithm> <array> <chrono> <deque> <filesystem>
            <fmt/format.h> <functional> <map> <memory> <mutex> <optional> <ranges> <set> <span> <string>
            <unordered_map> <unordered_set> <vector>)
    endif()
    target_precompile_headers(${target} REUSE_FROM gpucheck_headers)
endfunction()
