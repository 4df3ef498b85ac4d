gpucheck_layer(rules
    USES analyzer/ir analyzer/library analyzer/facts analyzer/flow analyzer/loops analyzer/cost analyzer/kernels
        analyzer/compiled analyzer/data analyzer/models analyzer/findings fixers)

# The registry lists each page with the function in the source file beside it.
file(GLOB pages CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" */*.md)
set(includes "")
set(entries "")
foreach(page IN LISTS pages)
    get_filename_component(name "${page}" NAME_WE)
    string(MAKE_C_IDENTIFIER "${page}" text)
    string(APPEND includes "#include \"embedded/${page}.h\"\n")
    string(APPEND entries " RULE(check_${name}, ${text})")
endforeach()
gpucheck_embed(gpucheck_rules ${pages})
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/embedded/rule_list.h"
    CONTENT "#pragma once\n${includes}#define GPUCHECK_EACH_RULE(RULE)${entries}\n")
