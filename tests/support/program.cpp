#include "support/program.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <crs/toolkit/text.hpp>

namespace crs::test {

fs::path source_dir() { return CRS_SOURCE_DIR; }
fs::path build_dir() { return CRS_BUILD_DIR; }
fs::path program() { return build_dir() / "bin/crs"; }
std::string plugin_dir(const std::string& name) { return build_dir() / "test-plugins" / name; }
fs::path shared_data() { return source_dir().parent_path() / "shared/data"; }

Workspace::Workspace() : TemporaryFolder(fs::temp_directory_path()) {}

Result Workspace::shell(const std::string& script) const {
  const TemporaryFolder streams(fs::temp_directory_path());
  const std::string command = fmt::format("cd {0} && bash -c {1} </dev/null >{2}/out 2>{2}/err",
                                          shell_quote(path().string()), shell_quote(script),
                                          shell_quote(streams.path().string()));
  const int status = std::system(command.c_str());
  return {WEXITSTATUS(status), read_file(streams / "out"), read_file(streams / "err")};
}

Result Workspace::crs(const std::vector<std::string>& arguments) const {
  std::string command = shell_quote(program().string());
  for (const std::string& argument : arguments) command += " " + shell_quote(argument);
  return shell(command);
}

void Workspace::write(const fs::path& name, std::string_view bytes, bool executable) const {
  write_file(path() / name, bytes, executable);
}

std::string Workspace::read(const fs::path& name) const { return read_file(path() / name); }

json::value Workspace::read_json(const fs::path& name) const {
  return parse_json(read(name), name.string());
}

bool Workspace::has(const fs::path& name) const { return fs::exists(path() / name); }

}  // namespace crs::test
