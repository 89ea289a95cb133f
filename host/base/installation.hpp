// Where this copy of the program and its files are. All is relative to the program, so an
// installation can be moved.
#pragma once

#include <crs/toolkit/files.hpp>

namespace crs::host {

const char* version();
const fs::path& program_path();
fs::path bundled_plugin_folder();
fs::path data_folder();

}  // namespace crs::host
