# A bridge is named after the ending of the scripts that it loads.
crs_add_plugin(python-bridge plugin.cpp interpreter.cpp calls.cpp)
target_link_libraries(python-bridge PRIVATE crs::base ${CMAKE_DL_LIBS})
crs_use_common_headers(python-bridge)
set_target_properties(python-bridge PROPERTIES OUTPUT_NAME py
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CRS_PLUGIN_DIR}/bridges")
install(TARGETS python-bridge LIBRARY DESTINATION ${CRS_PLUGIN_DIR}/bridges)
crs_ship_data(../../sdk/python python)
add_dependencies(crs python-bridge)
