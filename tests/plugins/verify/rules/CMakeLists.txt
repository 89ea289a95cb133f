crs_test_suite(verify-rules patch-code libclang)
