file(GLOB_RECURSE sources CONFIGURE_DEPENDS */*.cpp)
add_library(host-code STATIC ${sources})
target_include_directories(host-code PUBLIC .)
target_link_libraries(host-code
  PUBLIC crs::base
  PRIVATE Boost::program_options $<TARGET_NAME_IF_EXISTS:Boost::process> SQLite::SQLite3
          OpenSSL::Crypto CURL::libcurl PkgConfig::re2 ${CMAKE_DL_LIBS})
set_source_files_properties(base/installation.cpp PROPERTIES COMPILE_DEFINITIONS
  "CRS_VERSION=\"${PROJECT_VERSION}\";CRS_PLUGIN_DIR=\"${CRS_PLUGIN_DIR}\";CRS_DATA_DIR=\"${CRS_DATA_DIR}\"")
crs_use_common_headers(host-code)
crs_join_sources(host-code)

add_executable(crs main.cpp)
target_link_libraries(crs PRIVATE host-code)
set_target_properties(crs PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
install(TARGETS crs RUNTIME DESTINATION bin)
