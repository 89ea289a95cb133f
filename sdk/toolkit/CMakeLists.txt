# JSON, text, files and threads. This part knows nothing of the domain, and the host uses it too.
file(GLOB base_sources CONFIGURE_DEPENDS src/base/*.cpp)
add_library(base STATIC ${base_sources})
add_library(crs::base ALIAS base)
set_target_properties(base PROPERTIES OUTPUT_NAME crs-base)
target_compile_features(base PUBLIC cxx_std_20)
target_include_directories(base PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(base PUBLIC crs::sdk Boost::json fmt::fmt Threads::Threads PRIVATE OpenSSL::Crypto)
crs_use_common_headers(base)
crs_join_sources(base)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(REMOVE_ITEM sources ${base_sources})
add_library(toolkit STATIC ${sources})
add_library(crs::toolkit ALIAS toolkit)
set_target_properties(toolkit PROPERTIES OUTPUT_NAME crs-toolkit)
target_include_directories(toolkit PRIVATE src)
target_link_libraries(toolkit
  PUBLIC crs::base
  PRIVATE PkgConfig::re2 PkgConfig::md4c LibArchive::LibArchive OpenSSL::Crypto ZLIB::ZLIB libclang
          ${CMAKE_DL_LIBS})
crs_use_common_headers(toolkit)
crs_join_sources(toolkit)

# The plugins' private types are here too, since standard_types has been released with them.
file(GLOB type_folders "${PROJECT_SOURCE_DIR}/artifact-types/*" "${PROJECT_SOURCE_DIR}/plugins/*/types")
crs_embed(toolkit crs::artifact_type_files ${type_folders})
crs_embed(toolkit crs::runtime_files runtime)
