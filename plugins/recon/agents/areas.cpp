#include "agents/areas.hpp"

#include <fmt/format.h>

#include <crs/toolkit/text.hpp>
#include <map>

namespace crs {
namespace {

constexpr size_t kAreaBytes = 4 << 10;

}  // namespace

std::vector<AgentArea> agent_areas(const Task& task) {
  const auto artifact = task.optional_input("focus/1");
  if (!artifact) return {};
  const json::value focus = parse_json(*artifact);
  std::vector<AgentArea> areas;
  for (const json::value& area : array_at(focus, "areas")) {
    std::string text = fmt::format("{}\n{}\nEntry points: {}\nFiles: {}\n", text_at(area, "name"),
                                   text_at(area, "why"), join(texts_at(area, "entry_points"), ", "),
                                   join(texts_at(area, "files"), ", "));
    for (const json::value& function : array_at(area, "functions"))
      text += fmt::format("{} {}:{}-{}\n", text_at(function, "name"), text_at(function, "file"),
                          integer_at(function, "line"), integer_at(function, "last_line"));
    areas.push_back({text_at(area, "name"), fence("area", head(text, kAreaBytes)),
                     texts_at(area, "entry_points")});
  }
  return areas;
}

std::vector<AgentArea> folder_areas(const AgentSource& source) {
  std::map<std::string, std::string> files_by_folder;
  for (const std::string& file : source.files()) {
    const size_t slash = file.find('/');
    if (file.starts_with('.') || role_by_name(file) == FileRole::test) continue;
    files_by_folder[slash == std::string::npos ? "the top folder" : file.substr(0, slash + 1)] +=
        file + "\n";
  }
  std::vector<AgentArea> areas;
  areas.reserve(files_by_folder.size());
  for (const auto& [folder, files] : files_by_folder)
    areas.push_back({folder, fence("area", head(files, kAreaBytes)), {}});
  return areas;
}

}  // namespace crs
