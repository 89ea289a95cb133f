# Runs the plugin on the sample target and checks what it wrote.
file(REMOVE_RECURSE results)
execute_process(COMMAND_ERROR_IS_FATAL ANY
  COMMAND "${CRS}" run "${CMAKE_CURRENT_LIST_DIR}/sample" --out results --plugin-path "${PLUGIN}"
          --pipeline "${CMAKE_CURRENT_LIST_DIR}/pipeline.json")
file(READ results/my-plugin.json result)
string(JSON files GET "${result}" files)
if(NOT files EQUAL 1)
  message(FATAL_ERROR "Expected 1 file, but the plugin wrote ${result}")
endif()
