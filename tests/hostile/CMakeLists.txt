crs_test_suite(hostile)
add_dependencies(hostile-tests crs recon triage patch report oss-crs)
