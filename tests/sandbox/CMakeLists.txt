add_executable(sandbox-driver driver.cpp)
target_link_libraries(sandbox-driver PRIVATE host-code)
crs_use_common_headers(sandbox-driver)

crs_test_suite(sandbox host-code)
add_dependencies(sandbox-tests sandbox-driver)

add_executable(services-bench EXCLUDE_FROM_ALL ../bench/services.cpp)
target_link_libraries(services-bench PRIVATE host-code)
crs_use_common_headers(services-bench)
