crs_test_suite(schema host-code)
