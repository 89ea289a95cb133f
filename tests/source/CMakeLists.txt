crs_test_suite(source recon-code libclang)
add_dependencies(source-tests crs recon triage report)
