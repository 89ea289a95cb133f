# Helpers for this tree's own targets. Those for third parties are in sdk/cmake.
include(sdk/cmake/crsPlugin.cmake)
include(sdk/cmake/crsEmbed.cmake)

# crs_precompile(NAME) precompiles the usual headers for the targets below the current folder.
# Parsing them is most of the cost of compiling a source file.
function(crs_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  target_link_libraries(${name} PRIVATE Boost::headers fmt::fmt)
  target_precompile_headers(${name} PRIVATE
    <algorithm> <array> <atomic> <chrono> <condition_variable> <deque> <filesystem> <fstream>
    <functional> <map> <memory> <mutex> <optional> <random> <set> <span> <sstream> <string> <thread>
    <unordered_map> <unordered_set> <vector> <boost/json.hpp> <fmt/format.h>)
  set(CRS_PRECOMPILED ${name} PARENT_SCOPE)
endfunction()
crs_precompile(common-headers)

function(crs_use_common_headers target)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${CRS_PRECOMPILED})
  endif()
endfunction()

# crs_join_sources(TARGET) compiles the sources of each folder as one, so that the templates which
# they share are compiled once. Their private names must therefore differ.
option(CRS_JOIN_SOURCES "Compile each folder as one unit. Turn it off for quicker rebuilds." ON)
function(crs_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${CRS_JOIN_SOURCES} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(folder "${source}" DIRECTORY)
    file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${folder}")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# crs_bundled_plugin(NAME) builds the .cpp files below the current folder into NAME.so. All but
# plugin.cpp also form the library NAME-code, which the plugin's tests link.
function(crs_bundled_plugin name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(REMOVE_ITEM sources "${CMAKE_CURRENT_SOURCE_DIR}/plugin.cpp")
  add_library(${name}-code STATIC ${sources})
  target_include_directories(${name}-code PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${name}-code PUBLIC crs::toolkit)
  crs_use_common_headers(${name}-code)
  crs_join_sources(${name}-code)

  crs_add_plugin(${name} plugin.cpp)
  target_link_libraries(${name} PRIVATE ${name}-code)
  target_compile_definitions(${name} PRIVATE CRS_VERSION="${PROJECT_VERSION}")
  crs_use_common_headers(${name})
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CRS_PLUGIN_DIR}")
  install(TARGETS ${name} LIBRARY DESTINATION ${CRS_PLUGIN_DIR})
endfunction()

# crs_ship_data(FOLDER NAME) makes a source folder appear as share/crs/NAME.
function(crs_ship_data folder name)
  get_filename_component(folder "${folder}" ABSOLUTE)
  get_filename_component(parent "${PROJECT_BINARY_DIR}/${CRS_DATA_DIR}/${name}" DIRECTORY)
  file(MAKE_DIRECTORY "${parent}")
  file(CREATE_LINK "${folder}" "${PROJECT_BINARY_DIR}/${CRS_DATA_DIR}/${name}" SYMBOLIC)
  install(DIRECTORY "${folder}/" DESTINATION ${CRS_DATA_DIR}/${name} USE_SOURCE_PERMISSIONS)
endfunction()
