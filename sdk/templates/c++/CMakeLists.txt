cmake_minimum_required(VERSION 3.22)
project(my-plugin LANGUAGES CXX)

# The hint is where crs was when it wrote this file. CMAKE_PREFIX_PATH overrides it.
find_package(crs 1 REQUIRED HINTS "@CRS_PREFIX@")

crs_add_plugin(plugin plugin.cpp)
set_target_properties(plugin PROPERTIES OUTPUT_NAME my-plugin)
target_compile_features(plugin PRIVATE cxx_std_20)
# For JSON, builds and replays, add COMPONENTS toolkit above and link crs::toolkit.
install(TARGETS plugin LIBRARY DESTINATION lib/crs/plugins)

enable_testing()
add_test(NAME conforms COMMAND crs::crs plugin check $<TARGET_FILE:plugin>)
add_test(NAME counts-the-sample
  COMMAND "${CMAKE_COMMAND}" -DCRS=$<TARGET_FILE:crs::crs> -DPLUGIN=$<TARGET_FILE:plugin>
          -P "${PROJECT_SOURCE_DIR}/test/run.cmake")
