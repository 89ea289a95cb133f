# The SDK's part of an installation, and the Debian package. The build tree gets the same layout,
# so that find_package(crs) works on either.
include(CMakePackageConfigHelpers)

# Makes files and folders appear below DESTINATION in both trees.
function(crs_ship destination)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${destination}")
  foreach(path IN LISTS ARGN)
    get_filename_component(name "${path}" NAME)
    file(CREATE_LINK "${path}" "${PROJECT_BINARY_DIR}/${destination}/${name}" SYMBOLIC)
    if(IS_DIRECTORY "${path}")
      install(DIRECTORY "${path}" DESTINATION ${destination})
    else()
      install(FILES "${path}" DESTINATION ${destination})
    endif()
  endforeach()
endfunction()

file(GLOB headers CONFIGURE_DEPENDS sdk/include/crs/* sdk/toolkit/include/crs/*)
crs_ship(include/crs ${headers})
file(GLOB cmake_files CONFIGURE_DEPENDS sdk/cmake/*.cmake sdk/cmake/*.map)
crs_ship(lib/cmake/crs ${cmake_files})
file(GLOB manual CONFIGURE_DEPENDS README.md docs examples)
crs_ship(share/doc/crs ${manual})
crs_ship_data(sdk/templates templates)
file(GLOB type_files CONFIGURE_DEPENDS artifact-types/*/*.json plugins/*/types/*.json)
crs_ship(${CRS_DATA_DIR}/artifact-types ${type_files})
crs_ship(${CRS_DATA_DIR} "${PROJECT_SOURCE_DIR}/jobs.json")

set_target_properties(base toolkit PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
install(TARGETS base toolkit ARCHIVE DESTINATION lib)

# What the static toolkit needs besides Boost.JSON and fmt.
set(toolkit_link_flags ${re2_LDFLAGS} ${md4c_LDFLAGS} -larchive -lcrypto -lz "${LIBCLANG_LIBRARY}")
if(CRS_SANITIZE)
  list(APPEND toolkit_link_flags -fsanitize=${CRS_SANITIZE})
endif()
list(JOIN toolkit_link_flags " " toolkit_link_flags)

configure_file(sdk/cmake/crsConfig.cmake.in lib/cmake/crs/crsConfig.cmake @ONLY)
write_basic_package_version_file(lib/cmake/crs/crsConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/lib/cmake/crs/crsConfig.cmake"
              "${PROJECT_BINARY_DIR}/lib/cmake/crs/crsConfigVersion.cmake" DESTINATION lib/cmake/crs)
foreach(package crs crs-toolkit)
  configure_file(sdk/pkgconfig/${package}.pc.in lib/pkgconfig/${package}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/lib/pkgconfig/${package}.pc" DESTINATION lib/pkgconfig)
endforeach()

# Installs what the program prints for these arguments.
function(crs_install_output path arguments)
  set(file "${PROJECT_BINARY_DIR}/${path}")
  get_filename_component(destination "${path}" DIRECTORY)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${destination}")
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:crs>\" ${arguments} OUTPUT_FILE \"${file}\"
                                COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES "${file}" DESTINATION "${destination}")
endfunction()

crs_install_output(share/man/man1/crs.1 man)
crs_install_output(share/bash-completion/completions/crs "completion bash")
crs_install_output(share/zsh/vendor-completions/_crs "completion zsh")
crs_install_output(share/fish/vendor_completions.d/crs.fish "completion fish")

# The packages that scripts/packages lists for a purpose, as a Debian control field.
function(crs_packages_for purpose variable)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/packages)
  file(STRINGS scripts/packages lines REGEX "^${purpose}:")
  list(TRANSFORM lines REPLACE "^${purpose}: *" "")
  string(REGEX REPLACE "[ ;]+" ", " names "${lines}")
  set(${variable} "${names}" PARENT_SCOPE)
endfunction()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The crs developers")
set(CPACK_PACKAGE_DESCRIPTION
  "Point it at a source tree to get a threat model, reproduced crashes grouped\n"
  "by root cause, and patches with evidence that they work. Includes the SDK\n"
  "for plugins.")
string(REPLACE ";" "" CPACK_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
crs_packages_for(run CPACK_DEBIAN_PACKAGE_DEPENDS)
string(REPLACE "bubblewrap" "bubblewrap (>= 0.8)" CPACK_DEBIAN_PACKAGE_DEPENDS
  "${CPACK_DEBIAN_PACKAGE_DEPENDS}")
# Plugins that link the toolkit need the libraries that crs is built from.
crs_packages_for(build CPACK_DEBIAN_PACKAGE_SUGGESTS)
include(CPack)
