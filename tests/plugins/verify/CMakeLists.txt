crs_test_suite(verify crs::toolkit PkgConfig::re2)
add_subdirectory(rules)
