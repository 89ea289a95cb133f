crs_bundled_plugin(triage)
target_link_libraries(triage-code PRIVATE PkgConfig::re2 OpenSSL::Crypto)
