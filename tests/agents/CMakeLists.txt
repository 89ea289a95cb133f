crs_test_suite(agents)
add_dependencies(agents-tests crs recon triage patch report)
