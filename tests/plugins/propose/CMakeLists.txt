crs_test_plugin(one-group fixtures/one_group.cpp)
crs_test_suite(propose patch-code libclang)
add_dependencies(propose-tests crs recon triage report patch one-group)
