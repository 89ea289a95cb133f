# Compiler settings for everything in this tree.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# One set of flags for programs and libraries alike lets them share a precompiled header.
add_compile_options(-fPIC -pthread -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# g++ takes a source that is joined with others for a header.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
option(CRS_WERROR "Treat warnings as errors" ON)
if(CRS_WERROR)
  add_compile_options(-Werror)
endif()

set(CRS_SANITIZE "" CACHE STRING "Sanitizers for crs itself, such as address,undefined or thread")
if(CRS_SANITIZE)
  add_compile_options(-fsanitize=${CRS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${CRS_SANITIZE})
endif()

# The build tree has the layout of an installation, so the program finds its files the same way.
set(CRS_PLUGIN_DIR lib/crs/plugins)
set(CRS_DATA_DIR share/crs)
