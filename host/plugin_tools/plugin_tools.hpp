// Commands for the authors of plugins. Each prints its result and returns the exit status, or
// throws Error for wrong usage.
#pragma once

#include <crs/toolkit/files.hpp>

namespace crs::host {

/// `crs plugin new`: writes a CMake project in ./NAME. `language` is c or c++.
int new_plugin(const std::string& name, const std::string& language, const std::string& job);

/// `crs plugin check`: 0 when the file conforms, and 1 when it does not.
int check_plugin(const fs::path& file, bool as_json);

}  // namespace crs::host
