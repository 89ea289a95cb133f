find_package(Catch2 REQUIRED)
include(Catch)

# Tests take far longer to optimise than to run.
set(CMAKE_CXX_FLAGS_RELEASE "-O0")
crs_precompile(test-headers)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test-support STATIC ${support_sources})
target_include_directories(test-support PUBLIC .)
target_link_libraries(test-support PUBLIC Catch2::Catch2WithMain crs::base)
set_source_files_properties(support/program.cpp PROPERTIES COMPILE_DEFINITIONS
  "CRS_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";CRS_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")
crs_use_common_headers(test-support)

# crs_test_suite(NAME LIBRARY...) builds the *_test.cpp files of the current folder as NAME-tests.
function(crs_test_suite name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}-tests ${sources})
  target_link_libraries(${name}-tests PRIVATE test-support ${ARGN})
  crs_use_common_headers(${name}-tests)
  catch_discover_tests(${name}-tests TEST_PREFIX "${name}: "
    PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 600)
endfunction()

# crs_test_plugin(NAME SOURCE...) builds test-plugins/NAME/NAME.so, alone in its folder.
function(crs_test_plugin name)
  crs_add_plugin(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/test-plugins/${name}")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt plugins/*/CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder "${suite}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
