crs_bundled_plugin(patch)
target_link_libraries(patch-code PRIVATE PkgConfig::re2 libclang)
