crs_bundled_plugin(patch)
target_link_libraries(patch-code PRIVATE PkgConfig::re2 libclang)
crs_embed(patch-code crs::verify::probe_files verify/observe/runtime)
crs_embed(patch-code crs::propose::tracer_files propose/trace/runtime)
