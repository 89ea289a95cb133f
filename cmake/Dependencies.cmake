# The libraries in use. scripts/packages lists the Debian packages that provide them.
find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json program_options)
if(Boost_VERSION VERSION_GREATER_EQUAL 1.86)  # Boost.Process was header-only before.
  find_package(Boost CONFIG REQUIRED COMPONENTS process)
endif()
find_package(fmt REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(CURL REQUIRED)
find_package(LibArchive REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(md4c REQUIRED IMPORTED_TARGET md4c)

foreach(version 19 21 20 18 17 16 15 14)
  list(APPEND llvm_prefixes /usr/lib/llvm-${version})
endforeach()
find_path(LIBCLANG_INCLUDE_DIR clang-c/Index.h HINTS ${llvm_prefixes} PATH_SUFFIXES include REQUIRED)
find_library(LIBCLANG_LIBRARY clang HINTS "${LIBCLANG_INCLUDE_DIR}/../lib" REQUIRED)
add_library(libclang UNKNOWN IMPORTED)
set_target_properties(libclang PROPERTIES
  IMPORTED_LOCATION "${LIBCLANG_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${LIBCLANG_INCLUDE_DIR}")
