#include "base/installation.hpp"

namespace crs::host {

const char* version() { return CRS_VERSION; }

const fs::path& program_path() {
  static const fs::path path = fs::read_symlink("/proc/self/exe");
  return path;
}

fs::path bundled_plugin_folder() {
  return program_path().parent_path().parent_path() / CRS_PLUGIN_DIR;
}
fs::path data_folder() { return program_path().parent_path().parent_path() / CRS_DATA_DIR; }

}  // namespace crs::host
