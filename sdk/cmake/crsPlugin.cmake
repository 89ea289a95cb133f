# crs_add_plugin(NAME SOURCE...) builds NAME.so, which exports crs_entry and nothing else.
function(crs_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE crs::sdk)
  set_target_properties(${name} PROPERTIES PREFIX "")
  # Hidden visibility is not enough: the standard library's templates would still be exported.
  target_link_options(${name} PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map" "LINKER:--as-needed")
endfunction()
