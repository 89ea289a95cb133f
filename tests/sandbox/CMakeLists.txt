add_executable(sandbox-driver driver.cpp)
target_link_libraries(sandbox-driver PRIVATE host-code)
crs_use_common_headers(sandbox-driver)

crs_test_suite(sandbox host-code)
add_dependencies(sandbox-tests sandbox-driver)
