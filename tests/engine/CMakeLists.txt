crs_test_plugin(toy toy.cpp)
