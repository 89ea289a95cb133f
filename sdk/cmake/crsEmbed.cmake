# crs_embed(TARGET FUNCTION FOLDER) compiles the files below FOLDER into TARGET, behind
#   const std::map<std::string_view, std::string_view>& FUNCTION();
# which maps each file's relative path to its bytes. FUNCTION may name a namespace, as in a::files.
function(crs_embed target function folder)
  get_filename_component(folder "${folder}" ABSOLUTE)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS "${folder}/*")
  string(MAKE_C_IDENTIFIER "${function}" stem)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp")
  add_custom_command(OUTPUT "${output}" DEPENDS ${files} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    COMMAND "${CMAKE_COMMAND}" "-DFUNCTION=${function}" "-DFOLDER=${folder}" "-DOUTPUT=${output}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    COMMENT "Embedding ${function}" VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()

if(CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
  string(REGEX MATCH "^(.*)::([^:]+)$" qualified "${FUNCTION}")
  set(space "${CMAKE_MATCH_1}")
  set(name "${CMAKE_MATCH_2}")
  if(NOT qualified)
    set(name "${FUNCTION}")
  endif()
  file(GLOB_RECURSE files RELATIVE "${FOLDER}" "${FOLDER}/*")
  set(text "const std::map<std::string_view, std::string_view>& ${name}() {\n")
  string(APPEND text "  static const std::map<std::string_view, std::string_view> files{\n")
  foreach(file IN LISTS files)
    file(READ "${FOLDER}/${file}" hex HEX)
    file(SIZE "${FOLDER}/${file}" size)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
    string(APPEND text "    {\"${file}\", {\"${bytes}\", ${size}}},\n")
  endforeach()
  string(APPEND text "  };\n  return files;\n}\n")
  if(qualified)
    set(text "namespace ${space} {\n${text}}\n")
  endif()
  file(WRITE "${OUTPUT}" "#include <map>\n#include <string_view>\n${text}")
endif()
