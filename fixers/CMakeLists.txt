gpucheck_layer(fixers
    USES analyzer/ir analyzer/findings analyzer/library analyzer/facts analyzer/flow analyzer/loops analyzer/kernels
        analyzer/compiled analyzer/data analyzer/models)

# The modules that fixed code imports, by name. A part of a package is named as `gpu_batching/turns`.
file(GLOB helpers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" */gpu_*.py */gpu_*/*.py)
set(includes "")
set(entries "")
foreach(helper IN LISTS helpers)
    string(REGEX REPLACE "^fixers/[^/]+/(.*)\\.py$" "\\1" name "${helper}")
    string(MAKE_C_IDENTIFIER "${helper}" text)
    string(APPEND includes "#include \"embedded/${helper}.h\"\n")
    string(APPEND entries "{\"${name}\", ${text}},")
endforeach()
list(LENGTH helpers count)
gpucheck_embed(gpucheck_fixers ${helpers})
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/embedded/helper_list.h" CONTENT "#pragma once
#include <array>
#include <string_view>
#include <utility>
${includes}namespace gpucheck::embedded {
inline constexpr std::array<std::pair<std::string_view, std::string_view>, ${count}> helpers{{${entries}}};
}
")
