#include "page/other_artifacts.hpp"

#include <crs/toolkit/embedded.hpp>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/text.hpp>

#include "page/markdown_tree.hpp"

namespace crs::report {
namespace {

constexpr size_t kMostRecords = 200;
constexpr size_t kMostSamples = 20;
constexpr size_t kMostSampleBytes = 16 << 10;
constexpr size_t kMostCellBytes = 300;

bool is_standard(const std::string& id) {
  const auto& files = artifact_type_files();
  const auto descriptor = files.find(id.substr(0, id.find('/')) + ".json");
  return descriptor != files.end() && text_at(parse_json(descriptor->second), "id") == id;
}

const json::value& at(const json::value& document, const std::string& pointer) {
  static const json::value null;
  boost::system::error_code error;
  const json::value* found = document.find_pointer(pointer, error);
  return found ? *found : null;
}

json::array row_of(const json::value& record, const json::value& view) {
  json::array row;
  for (const json::value& column : array_at(view, "columns")) {
    const json::value& cell = at(record, text_at(column, "at"));
    const std::string text = cell.is_string() ? std::string(cell.get_string()) : compact_json(cell);
    row.emplace_back(cell.is_null() ? "" : head(text, kMostCellBytes));
  }
  return row;
}

/// False when there were more records than the page shows.
bool add_rows(json::array& rows, const Artifact& artifact, const json::value& view) {
  json::value document = parse_json(artifact);
  const std::string pointer = text_at(view, "records");
  const json::value records = pointer.empty() ? json::array(1, document) : at(document, pointer);
  if (!records.is_array()) return true;
  for (const json::value& record : records.get_array()) {
    if (rows.size() == kMostRecords) return false;
    rows.push_back(row_of(record, view));
  }
  return true;
}

bool is_json(const std::string& media_type) {
  return media_type == "application/json" || media_type.ends_with("+json");
}

json::object sample_of(const Artifact& artifact, const std::string& media_type) {
  json::object sample{{"name", artifact.id().substr(0, 12)},
                      {"labels", json::value_from(artifact.labels())}};
  if (artifact.is_folder())
    sample["text"] = head(join(files_below(artifact.path()), "\n"), kMostSampleBytes);
  else if (media_type == "text/markdown")
    sample["markdown"] = markdown_tree(head(artifact.read(), kMostSampleBytes));
  else if (media_type.starts_with("text/") || is_json(media_type))
    sample["text"] = head(artifact.read(), kMostSampleBytes);
  else
    sample["text"] = std::to_string(artifact.size()) + " bytes";
  return sample;
}

json::object shown_type(const json::value& descriptor, const std::vector<Artifact>& artifacts) {
  const json::value& view = member(descriptor, "view");
  const std::string media_type = text_at(descriptor, "media_type");
  json::array columns;
  for (const json::value& column : array_at(view, "columns"))
    columns.emplace_back(text_at(column, "title"));
  json::array rows;
  json::array samples;
  bool is_whole = true;
  for (size_t index = 0; index < artifacts.size() && is_whole; ++index) {
    if (!columns.empty() && is_json(media_type))
      is_whole = add_rows(rows, artifacts[index], view);
    else if ((is_whole = index < kMostSamples))
      samples.push_back(sample_of(artifacts[index], media_type));
  }
  return {{"id", text_at(descriptor, "id")}, {"description", text_at(descriptor, "description")},
          {"media_type", media_type},        {"path", text_at(descriptor, "path")},
          {"count", artifacts.size()},       {"partial", !is_whole},
          {"columns", std::move(columns)},   {"rows", std::move(rows)},
          {"samples", std::move(samples)}};
}

}  // namespace

json::array other_artifacts(const Task& task, const json::value& run) {
  const json::value types = parse_json(task.describe("types"));
  json::array shown;
  for (const json::value& type : types.as_array()) {
    const json::value& descriptor = member(type, "descriptor");
    const std::string id = text_at(descriptor, "id");
    if (integer_at(member(run, "artifacts"), id) == 0 || is_standard(id)) continue;
    if (const auto artifacts = task.inputs(id); !artifacts.empty())
      shown.push_back(shown_type(descriptor, artifacts));
  }
  return shown;
}

}  // namespace crs::report
