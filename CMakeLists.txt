cmake_minimum_required(VERSION 3.22)
project(crs VERSION 1.0.0 LANGUAGES C CXX
  DESCRIPTION "Finds, triages and fixes memory-safety bugs in C and C++ code")

include(CTest)
include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(sdk)
add_subdirectory(host)
file(GLOB plugin_lists CONFIGURE_DEPENDS plugins/*/CMakeLists.txt)
foreach(list IN LISTS plugin_lists)
  get_filename_component(folder "${list}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
crs_ship_data(pipelines pipelines)
crs_ship_data(prompts prompts)
include(cmake/Install.cmake)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
