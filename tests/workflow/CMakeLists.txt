crs_test_suite(workflow report-code)
add_dependencies(workflow-tests crs recon triage patch report python-bridge)
