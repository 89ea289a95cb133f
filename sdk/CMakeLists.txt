add_library(sdk INTERFACE)
add_library(crs::sdk ALIAS sdk)
target_include_directories(sdk INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

add_subdirectory(toolkit)
