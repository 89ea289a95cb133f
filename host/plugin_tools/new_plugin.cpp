#include <fmt/format.h>

#include <crs/toolkit/text.hpp>

#include "base/installation.hpp"
#include "base/words.hpp"
#include "graph/jobs.hpp"
#include "plugin_tools/plugin_tools.hpp"
#include "registry/type_info.hpp"

namespace crs::host {
namespace {

/// The templates are working plugins of this name.
constexpr std::string_view kTemplateName = "my-plugin";

void check_name(const std::string& name) {
  if (!is_plain_name(name))
    throw Error(fmt::format("'{}' cannot name a plugin. Use lower-case letters, digits and dashes.",
                            printable(name)));
  if (fs::exists(name) && !(fs::is_directory(name) && fs::is_empty(name)))
    throw Error(fmt::format("./{} already exists. Choose another name, or move it away.", name));
}

/// As the inside of a quoted argument.
std::string cmake_escaped(std::string text) {
  for (const std::string special : {"\\", "\"", "$"})
    text = replace_all(text, special, "\\" + special);
  return text;
}

int new_script(const std::string& name, const std::string& job) {
  if (!job.empty() && !find_job(job))
    throw Error(fmt::format("there is no job '{}'. {}", printable(job), suggest(job, job_names())));
  const fs::path file =
      data_folder() / "templates/python" / ((job.empty() ? "plugin" : job) + ".py");
  write_file(fs::path(name) / "plugin.py", replace_all(read_file(file), kTemplateName, name));
  fmt::print(
      "Wrote the plugin {0} in ./{0}. Check it and use it:\n\n"
      "  crs plugin check {0}/plugin.py\n"
      "  crs run TARGET --plugin-path {0} {1}{0}\n",
      name, job.empty() ? "--with " : "--use " + job + "=");
  return 0;
}

}  // namespace

int new_plugin(const std::string& name, const std::string& language, const std::string& job) {
  check_name(name);
  if (language == "python") return new_script(name, job);
  if (!job.empty())
    throw Error("the jobs' templates are in Python. Leave --lang out, or --job and set `role`.");
  const std::string prefix = cmake_escaped(program_path().parent_path().parent_path());
  for (const std::string& part : {std::string("common"), language}) {
    const fs::path folder = fs::canonical(data_folder() / "templates" / part);
    for (const std::string& file : files_below(folder)) {
      const std::string text = replace_all(read_file(folder / file), kTemplateName, name);
      write_file(fs::path(name) / file, replace_all(text, "@CRS_PREFIX@", prefix));
    }
  }
  fmt::print(
      "Wrote the plugin {0} in ./{0}. Build it, test it and use it:\n\n"
      "  cmake -S {0} -B {0}/build && cmake --build {0}/build\n"
      "  ctest --test-dir {0}/build\n"
      "  crs run TARGET --plugin-path {0}/build --with {0}\n",
      name);
  return 0;
}

}  // namespace crs::host
