#include "survey/candidates/hints.hpp"

#include <crs/toolkit/json.hpp>

namespace crs::recon {
namespace {

constexpr const char* kFile = "candidates.json";

}  // namespace

void publish_hints(const Task& task, const std::vector<LineRange>& lines) {
  json::array items;
  for (const LineRange& range : lines)
    items.push_back(
        json::object{{"file", range.file}, {"first", range.first}, {"last", range.last}});
  const TemporaryFolder staging(task.cache());
  write_file(staging / kFile, compact_json(json::object{{"lines", std::move(items)}}));
  fs::rename(staging / kFile, task.cache() / kFile);
}

std::vector<LineRange> candidate_hints(const Task& task) {
  const json::value hints = parse_json(read_inside(task.cache(), kFile).value_or("{}"));
  std::vector<LineRange> lines;
  for (const json::value& item : array_at(hints, "lines"))
    lines.push_back({text_at(item, "file"), static_cast<int>(integer_at(item, "first")),
                     static_cast<int>(integer_at(item, "last"))});
  return lines;
}

}  // namespace crs::recon
