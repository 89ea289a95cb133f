crs_test_plugin(toy toy.cpp)
crs_test_plugin(wiring wiring.cpp)
crs_test_plugin(relay relay.cpp)
crs_test_suite(engine host-code)
