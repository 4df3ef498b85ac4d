# One test program for each folder below unit/, linked with the layer of the same name.
include(GoogleTest)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/unit" unit/*)
foreach(folder IN LISTS folders)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "unit/${folder}/*.cpp")
    add_executable(test_${folder} ${sources})
    gpucheck_target_defaults(test_${folder})
    set_target_properties(test_${folder} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    target_link_libraries(test_${folder} PRIVATE gpucheck_${folder} $<TARGET_NAME_IF_EXISTS:gpucheck_frontends_python>
        nlohmann_json::nlohmann_json GTest::gtest_main)
    gtest_discover_tests(test_${folder} DISCOVERY_MODE PRE_TEST)
endforeach()

add_executable(list_apis tools/list_apis.cpp)
gpucheck_target_defaults(list_apis)
set_target_properties(list_apis PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(list_apis PRIVATE gpucheck_analyzer_library)

# It links only with GPUCHECK_FUZZ, but is always a target, so that the linter has its flags.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_executable(fuzz EXCLUDE_FROM_ALL ${sources})
gpucheck_target_defaults(fuzz)
set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(fuzz PRIVATE gpucheck_cli nlohmann_json::nlohmann_json)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
