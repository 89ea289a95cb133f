crs_test_suite(ladder crs::toolkit PkgConfig::re2)
