crs_test_suite(oss-crs scripted-run)
add_dependencies(oss-crs-tests oss-crs)
