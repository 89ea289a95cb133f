crs_test_suite(install)
add_dependencies(install-tests crs recon triage patch report oss-crs)
target_compile_definitions(install-tests PRIVATE
  CRS_COMPILERS="CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER}")
