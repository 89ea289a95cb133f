// Runs the built program as a user would.
#pragma once

#include <crs/toolkit/files.hpp>
#include <crs/toolkit/json.hpp>
#include <string>
#include <vector>

namespace crs::test {

fs::path source_dir();
fs::path build_dir();
fs::path program();
/// The folder of a plugin made by crs_test_plugin, for --plugin-path.
std::string plugin_dir(const std::string& name);
/// Other people's test data, in `shared/data` beside the checkout. It may be absent.
fs::path shared_data();

struct Result {
  int status = 0;
  std::string out;
  std::string err;
};

/// A folder to work in, deleted with this object. Commands run in it.
class Workspace : public TemporaryFolder {
 public:
  Workspace();

  Result shell(const std::string& script) const;
  Result crs(const std::vector<std::string>& arguments) const;

  void write(const fs::path& name, std::string_view bytes, bool executable = false) const;
  std::string read(const fs::path& name) const;
  json::value read_json(const fs::path& name) const;
  bool has(const fs::path& name) const;
};

}  // namespace crs::test
