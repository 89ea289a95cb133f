crs_test_plugin(scripted fixtures/scripted.cpp)
target_link_libraries(scripted PRIVATE crs::toolkit)
crs_use_common_headers(scripted)

add_library(scripted-run STATIC fixtures/scripted_run.cpp)
target_include_directories(scripted-run PUBLIC fixtures)
target_link_libraries(scripted-run PUBLIC test-support)
crs_use_common_headers(scripted-run)
add_dependencies(scripted-run crs report scripted)

crs_test_suite(report scripted-run report-code PkgConfig::md4c)
add_dependencies(report-tests recon)
