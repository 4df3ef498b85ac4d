# The worker, which holds all use of Clang. Without it the program still checks Python.
set(GPUCHECK_CLANG AUTO CACHE STRING "Build the C++ and CUDA parser: ON, OFF or AUTO")
if(NOT GPUCHECK_CLANG)
    return()
endif()

# Clang's own CMake package insists on every tool of the distribution being installed, so find the files directly.
find_path(GPUCHECK_LLVM_ROOT lib/libclangSema.a PATHS /usr/lib/llvm-19 /usr/lib64/llvm19 /opt/homebrew/opt/llvm@19
    /usr/local/opt/llvm@19 NO_DEFAULT_PATH DOC "Where Clang 19's include/ and lib/ folders are")
find_library(GPUCHECK_ZSTD NAMES libzstd.a zstd HINTS "${GPUCHECK_LLVM_ROOT}/lib")
if(NOT EXISTS "${GPUCHECK_LLVM_ROOT}/include/llvm/Support/Path.h" OR NOT GPUCHECK_ZSTD)
    set(missing "C++ and CUDA support needs libclang-19-dev, llvm-19-dev and libzstd-dev")
    if(GPUCHECK_CLANG STREQUAL "AUTO")
        message(WARNING "${missing}. Building for Python only.")
        return()
    endif()
    message(FATAL_ERROR "${missing}.")
endif()

file(READ prelude.inc prelude)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prelude.inc)
configure_file(prelude.h.in generated/frontends/clang/worker/prelude.h @ONLY)

# Static, because loading the shared libraries takes longer than parsing a file. Each comes before those it uses.
set(libraries
    clangFrontend clangDriver clangParse clangSerialization clangSema clangAPINotes clangAnalysis clangASTMatchers
    clangEdit clangAST clangLex clangBasic clangSupport
    LLVMWindowsDriver LLVMOption LLVMFrontendOpenMP LLVMFrontendOffloading LLVMFrontendHLSL LLVMScalarOpts
    LLVMTransformUtils LLVMAnalysis LLVMProfileData LLVMDebugInfoDWARF LLVMObject LLVMTextAPI LLVMMCParser LLVMIRReader
    LLVMAsmParser LLVMMC LLVMBitReader LLVMCore LLVMRemarks LLVMBitstreamReader LLVMBinaryFormat LLVMTargetParser
    LLVMSupport LLVMDemangle)
list(TRANSFORM libraries REPLACE "(.+)" "${GPUCHECK_LLVM_ROOT}/lib/lib\\1.a")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(worker gpu-code-checker-clang)
add_executable(${worker} ${sources})
gpucheck_target_defaults(${worker})
target_include_directories(${worker} SYSTEM PRIVATE "${GPUCHECK_LLVM_ROOT}/include")
target_include_directories(${worker} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
# Clang's classes have other members without NDEBUG, and its libraries are built with it.
target_compile_definitions(${worker} PRIVATE NDEBUG)
# GCC sees null `this` pointers in Clang's inline functions.
target_compile_options(${worker} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-nonnull>)
if(GPUCHECK_SANITIZE)
    # With AddressSanitizer, LLVM's headers poison memory that its ready-made libraries go on to use.
    target_compile_options(${worker} PRIVATE -O0 -fno-sanitize=address,fuzzer-no-link,vptr)
endif()
target_link_libraries(${worker} PRIVATE gpucheck_frontends_clang ${libraries} ZLIB::ZLIB "${GPUCHECK_ZSTD}"
    Threads::Threads ${CMAKE_DL_LIBS})
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    target_link_options(${worker} PRIVATE -no-pie LINKER:--gc-sections
        $<$<CONFIG:Release>:-s -static-libstdc++ -static-libgcc>)
endif()
install(TARGETS ${worker} COMPONENT programs)
