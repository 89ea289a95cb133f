crs_test_suite(bad-plugins)
add_dependencies(bad-plugins-tests crs recon)

foreach(fault none load-crash crash hang throw exit print memory undeclared invalid rival schema leak)
  crs_test_plugin(bad-${fault} faulty.cpp)
  target_compile_definitions(bad-${fault} PRIVATE FAULT="${fault}")
  add_dependencies(bad-plugins-tests bad-${fault})
endforeach()
# Without the list of exports that crs_add_plugin gives it.
set_property(TARGET bad-leak PROPERTY LINK_OPTIONS "")
