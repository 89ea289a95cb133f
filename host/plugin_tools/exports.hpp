#pragma once

#include <crs/toolkit/files.hpp>

namespace crs::host {

/// The symbols that a shared object defines for others, read without running any of it. Throws
/// Error for any other kind of file.
std::vector<std::string> exported_symbols(const fs::path& file);

}  // namespace crs::host
