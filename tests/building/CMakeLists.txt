crs_test_plugin(rebuilder rebuilder.cpp)
target_link_libraries(rebuilder PRIVATE crs::toolkit)
crs_use_common_headers(rebuilder)

crs_test_suite(building recon-code)
add_dependencies(building-tests crs recon rebuilder)
