crs_test_plugin(one-group fixtures/one_group.cpp)
crs_test_suite(repair patch-code libclang)
add_dependencies(repair-tests crs recon patch one-group)
