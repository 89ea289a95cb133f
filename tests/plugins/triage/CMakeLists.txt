crs_test_suite(triage triage-code)
add_dependencies(triage-tests crs recon triage report)
