crs_test_suite(model host-code)
