# Third-party code: the system's packages where they exist, else pinned releases. None of it is kept in this repository.
include("${CMAKE_CURRENT_LIST_DIR}/Fetch.cmake")

option(GPUCHECK_PORTABLE "Need no shared library beyond the C library, as a wheel must" OFF)
option(GPUCHECK_SYSTEM_PACKAGES "Use the system's copies of libraries where they exist" ON)

find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)

set(debian "https://deb.debian.org/debian/pool/main")

# gpucheck_headers(<target> <a header> <its include folder in a release> <the arguments of gpucheck_fetch>...)
function(gpucheck_headers target header folder name)
    if(GPUCHECK_SYSTEM_PACKAGES)
        find_path(${name}_INCLUDE_DIR "${header}")
    endif()
    if(NOT GPUCHECK_SYSTEM_PACKAGES OR NOT ${name}_INCLUDE_DIR)
        gpucheck_fetch(${name} ${ARGN})
        set(${name}_INCLUDE_DIR "${${name}_SOURCE_DIR}/${folder}")
    endif()
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE "${${name}_INCLUDE_DIR}")
endfunction()

gpucheck_headers(nlohmann_json::nlohmann_json nlohmann/json.hpp include nlohmann_json
    "${debian}/n/nlohmann-json3/nlohmann-json3_3.11.2.orig.tar.gz"
    d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273 https://github.com/nlohmann/json v3.11.2)
gpucheck_headers(gpucheck::toml toml++/toml.h include tomlplusplus
    "${debian}/t/tomlplusplus/libtomlplusplus-dev_3.3.0%2bds-1_amd64.deb"
    2779cce0001466dcf60eb6262ff68a888d49f9e30aee80c499d1d4f6f9f6e12e https://github.com/marzer/tomlplusplus v3.3.0)
gpucheck_headers(CLI11::CLI11 CLI/CLI.hpp include cli11
    "${debian}/c/cli11/cli11_2.1.2%2bds.orig.tar.xz"
    8143d20b688e98ccce8e24562d3b68e5f47c12e896c42c7ca8553dbde5bed55d https://github.com/CLIUtils/CLI11 v2.1.2)
gpucheck_headers(gpucheck::xxhash xxhash.h . xxhash
    "${debian}/x/xxhash/xxhash_0.8.1.orig.tar.gz"
    3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c https://github.com/Cyan4973/xxHash v0.8.1)
target_compile_definitions(gpucheck::xxhash INTERFACE XXH_INLINE_ALL)

# Distributions ship {fmt} as a shared library only.
if(GPUCHECK_SYSTEM_PACKAGES AND NOT GPUCHECK_PORTABLE)
    find_package(fmt 9 QUIET)
endif()
if(NOT TARGET fmt::fmt)
    gpucheck_fetch(fmt "${debian}/f/fmtlib/fmtlib_9.1.0%2bds1.orig.tar.gz"
        84ce1c2d0be3a9863935137969dcec6970125caac032f82474640bfc81463583 https://github.com/fmtlib/fmt 9.1.0)
    add_library(fmt STATIC "${fmt_SOURCE_DIR}/src/format.cc")
    target_include_directories(fmt SYSTEM PUBLIC "${fmt_SOURCE_DIR}/include")
    add_library(fmt::fmt ALIAS fmt)
endif()

if(GPUCHECK_SYSTEM_PACKAGES AND NOT GPUCHECK_PORTABLE)
    find_package(ZLIB QUIET)
endif()
if(NOT TARGET ZLIB::ZLIB)
    gpucheck_fetch(zlib "${debian}/z/zlib/zlib_1.2.13.dfsg.orig.tar.bz2"
        71feb7947e3c00ef125f83b79a4e529bde31171e5babe48b391f06758d1ab0a1 https://github.com/madler/zlib v1.2.13)
    file(GLOB zlib_sources "${zlib_SOURCE_DIR}/*.c")
    add_library(zlib STATIC ${zlib_sources})
    target_include_directories(zlib SYSTEM PUBLIC "${zlib_SOURCE_DIR}")
    target_compile_definitions(zlib PRIVATE HAVE_UNISTD_H)
    target_compile_options(zlib PRIVATE -O2 -w)
    add_library(ZLIB::ZLIB ALIAS zlib)
endif()

if(GPUCHECK_PORTABLE AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    add_link_options(-static-libstdc++ -static-libgcc)
endif()

# With the C library's allocator, a fifth of a run goes to it and to page faults. A sanitizer brings its own.
if(GPUCHECK_PORTABLE AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT GPUCHECK_SANITIZE)
    gpucheck_fetch(mimalloc "${debian}/m/mimalloc/mimalloc_2.0.9%2bds.orig.tar.xz"
        cbc9d207ff105ad1f0cb739c378076143a6452b8d0624309cea0abfb040e972b https://github.com/microsoft/mimalloc v2.0.9)
    add_library(mimalloc OBJECT "${mimalloc_SOURCE_DIR}/src/static.c")
    target_include_directories(mimalloc SYSTEM PUBLIC "${mimalloc_SOURCE_DIR}/include")
    target_compile_definitions(mimalloc PRIVATE MI_MALLOC_OVERRIDE NDEBUG)
    target_compile_options(mimalloc PRIVATE -O2 -w -fno-builtin-malloc -ftls-model=initial-exec)
endif()

if(GPUCHECK_TESTS AND GPUCHECK_SYSTEM_PACKAGES)
    find_package(GTest QUIET)
endif()
if(GPUCHECK_TESTS AND NOT TARGET GTest::gtest_main)
    gpucheck_fetch(googletest "${debian}/g/googletest/googletest_1.12.1.orig.tar.gz"
        81964fe578e9bd7c94dfdb09c8e4d6e6759e19967e397dbea48d1c10e45d0df2 https://github.com/google/googletest
        release-1.12.1)
    set(INSTALL_GTEST OFF CACHE BOOL "Install GoogleTest too")
    add_subdirectory("${googletest_SOURCE_DIR}" googletest EXCLUDE_FROM_ALL)
endif()

# Distributions ship a tree-sitter that is too old for the grammar. The npm packages hold the C sources.
gpucheck_fetch(tree_sitter https://registry.npmjs.org/tree-sitter/-/tree-sitter-0.25.0.tgz
    016448ee8e2c23aed7e1155c118cd66cd026e6436f7394b3f3606d30bf9aaa4a https://github.com/tree-sitter/tree-sitter v0.25.0)
gpucheck_fetch(tree_sitter_python https://registry.npmjs.org/tree-sitter-python/-/tree-sitter-python-0.25.0.tgz
    63b76b3fa8181fd79eaad4abcdb21e2babcb504dbfc7710a89934fa456d26096
    https://github.com/tree-sitter/tree-sitter-python v0.25.0)

set(runtime "${tree_sitter_SOURCE_DIR}/vendor/tree-sitter/lib")
if(NOT EXISTS "${runtime}")
    set(runtime "${tree_sitter_SOURCE_DIR}/lib")
endif()
set(grammar "${tree_sitter_python_SOURCE_DIR}/src")
add_library(tree_sitter STATIC "${runtime}/src/lib.c" "${grammar}/parser.c" "${grammar}/scanner.c")
target_include_directories(tree_sitter SYSTEM PUBLIC "${runtime}/include" PRIVATE "${runtime}/src")
target_compile_definitions(tree_sitter PRIVATE NDEBUG)
target_compile_options(tree_sitter PRIVATE $<$<NOT:$<C_COMPILER_ID:MSVC>>:-O2 -w>)
if(GPUCHECK_SANITIZE)
    # The grammar's scanner declares a function without a prototype. The fuzzers are to explore our code, not this.
    target_compile_options(tree_sitter PRIVATE -fno-sanitize=function,fuzzer-no-link)
endif()
