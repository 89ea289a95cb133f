crs_bundled_plugin(triage)
target_link_libraries(triage-code PRIVATE PkgConfig::re2 EXPAT::EXPAT yaml-cpp)
crs_embed(triage-code crs::triage::runtime_parts crashes/runtime)
