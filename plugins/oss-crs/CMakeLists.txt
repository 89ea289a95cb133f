crs_bundled_plugin(oss-crs)
target_link_libraries(oss-crs-code PRIVATE LibArchive::LibArchive OpenSSL::Crypto)
