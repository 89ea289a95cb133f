crs_bundled_plugin(recon)
target_link_libraries(recon-code PRIVATE ${YAML_CPP_LIBRARIES} PkgConfig::re2 libclang)
crs_embed(recon-code crs::recon::harness_parts harness/parts)
crs_embed(recon-code crs::build_parts build/parts)
