#include "agent/prompts.hpp"

#include <fmt/format.h>

#include <crs/toolkit/files.hpp>
#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

constexpr size_t kPromptBytes = 256 << 10;

/// The user's file, in any letter case; else the one that is shipped.
fs::path prompt_path(const Task& task, const std::string& name) {
  const fs::path folder = task.option("prompts");
  if (!folder.empty()) {
    if (!fs::is_directory(folder))
      throw Error(
          fmt::format("the option prompts names {}, which is no folder; start from a copy "
                      "of {}",
                      folder.string(), (task.data() / "prompts").string()));
    for (const auto& entry : fs::directory_iterator(folder))
      if (lower(entry.path().filename().string()) == name) return entry.path();
  }
  return task.data() / "prompts" / name;
}

std::string read_prompt(const Task& task, const std::string& name) {
  const fs::path path = prompt_path(task, name + ".md");
  if (fs::is_regular_file(path) && fs::file_size(path) > kPromptBytes)
    throw Error(fmt::format("{} is larger than 256 KiB; shorten it", path.string()));
  const std::string text = read_file(path);
  if (valid_utf8(text) != text || text.find('\0') != std::string::npos)
    throw Error(fmt::format("{} is not UTF-8 text; save it as UTF-8", path.string()));
  return replace_all(std::string(trim(without_bom(text))), "\r\n", "\n");
}

}  // namespace

std::string system_prompt(const Task& task, const std::string& agent) {
  return read_prompt(task, "common") + "\n\n" + read_prompt(task, agent);
}

}  // namespace crs
