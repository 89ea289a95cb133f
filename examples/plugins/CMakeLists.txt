# Build these against an installed crs:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(crs-example-plugins LANGUAGES C CXX)
find_package(crs 1 REQUIRED COMPONENTS toolkit)

crs_add_plugin(line-counts line-counts/plugin.c)
crs_add_plugin(longest-file longest-file/plugin.c)

crs_add_plugin(top-frames top-frames/plugin.cpp)
target_link_libraries(top-frames PRIVATE crs::toolkit)

crs_add_plugin(afl afl/plugin.cpp)
target_link_libraries(afl PRIVATE crs::toolkit)

find_program(RUSTC rustc)
if(RUSTC)
  set(rust_source "${PROJECT_SOURCE_DIR}/hex-dump/plugin.rs")
  add_custom_command(OUTPUT hex-dump.so DEPENDS "${rust_source}" hex-dump/abi.rs VERBATIM
    COMMAND "${RUSTC}" --edition 2021 --crate-type cdylib -o hex-dump.so "${rust_source}")
  add_custom_target(hex-dump ALL DEPENDS hex-dump.so)
endif()
