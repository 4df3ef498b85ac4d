# Each folder is one library, and may include only the folders that it names.

# Gives a target the project's include root and warnings.
function(gpucheck_target_defaults target)
    target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}")
    if(NOT MSVC)
        target_compile_options(${target} PRIVATE
            -Wall -Wextra -Wpedantic -Wno-missing-field-initializers $<$<BOOL:${GPUCHECK_WERROR}>:-Werror>)
    endif()
    # GCC 12's optimiser sees overlapping copies in plain assignments to a std::string (its bug 105329).
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
    # Clang 19 warns about a deprecated function inside libstdc++ 12's own std::stable_sort.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
    gpucheck_share_headers(${target})
endfunction()

# gpucheck_layer(<folder> [USES <folder>...] [LIBRARIES <target>...] [EXCLUDE <regex>])
# Builds every source below the folder as gpucheck_<folder, with _ for />.
function(gpucheck_layer folder)
    cmake_parse_arguments(ARG "" "EXCLUDE" "USES;LIBRARIES" ${ARGN})
    string(REPLACE "/" "_" target "gpucheck_${folder}")
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${folder}/*.cpp"
        "${PROJECT_SOURCE_DIR}/${folder}/*.h")
    if(ARG_EXCLUDE)
        list(FILTER sources EXCLUDE REGEX "${ARG_EXCLUDE}")
    endif()

    list(JOIN ARG_USES "|" allowed)
    set(stamp "${CMAKE_CURRENT_BINARY_DIR}/${target}.layers")
    add_custom_command(OUTPUT "${stamp}"
        COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DFOLDER=${folder}" "-DALLOWED=${allowed}"
            "-DSTAMP=${stamp}" -P "${PROJECT_SOURCE_DIR}/cmake/CheckLayer.cmake"
        DEPENDS ${sources} COMMENT "Checking the includes of ${folder}/" VERBATIM)

    add_library(${target} STATIC ${sources} "${stamp}")
    gpucheck_target_defaults(${target})
    list(TRANSFORM ARG_USES REPLACE "/" "_")
    list(TRANSFORM ARG_USES PREPEND "gpucheck_")
    target_link_libraries(${target} PUBLIC ${ARG_USES} fmt::fmt PRIVATE ${ARG_LIBRARIES})
endfunction()
