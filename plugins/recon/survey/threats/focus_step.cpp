#include <algorithm>
#include <cmath>
#include <crs/toolkit/text.hpp>

#include "build/settings.hpp"
#include "survey/source/rank.hpp"
#include "survey/source/reach.hpp"
#include "survey/source/steps.hpp"
#include "survey/threats/areas.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostAreas = 32;
constexpr size_t kMostFunctions = 300;
constexpr size_t kMostEntryPoints = 20;

std::vector<Area> changed_areas(const Task& task, const SourceIndex& index) {
  std::vector<FileDiff> files;
  for (const Artifact& diff : task.inputs("diff/1")) {
    try {
      for (FileDiff& file : parse_diff(diff.read())) files.push_back(std::move(file));
    } catch (const Error& error) {
      throw Error("cannot focus on " + diff.label("source") + ": " + error.what());
    }
  }
  std::vector<Area> areas = areas_of_diff(index, files);
  if (!files.empty() && areas.empty())
    task.warn(
        "the diff changes no function of the library, so the whole target is examined; its "
        "paths, such as " +
        files[0].path + ", must be relative to the target");
  return areas;
}

std::vector<Area> configured_areas(const Task& task, const SourceIndex& index) {
  std::vector<Area> areas;
  for (const std::string& text : readable_settings(task).focus_areas) {
    areas.push_back(area_of_text(index, text));
    areas.back().why = "The target's configuration asks for it.";
    areas.back().origin = "config";
    if (areas.back().functions.empty())
      task.warn("the focus area '" + head(text, 80) + "' matches no function; name one, or a file");
  }
  return areas;
}

std::vector<Area> suggested_areas(const Task& task, const SourceIndex& index) {
  std::vector<Area> areas;
  for (const Artifact& artifact : task.inputs("threat-notes/1")) {
    const json::value notes = parse_json(artifact);
    for (const json::value& note : array_at(notes, "focus_areas")) {
      const std::vector<std::string> names = texts_at(note, "functions");
      const std::vector<std::string> files = texts_at(note, "files");
      Area area = area_of_text(index, "`" + join(names.empty() ? files : names, "` `") + "`");
      areas.push_back({.name = text_at(note, "name"),
                       .why = text_at(note, "why"),
                       .origin = "model",
                       .weight = 1,
                       .functions = area.functions,
                       .files = files});
    }
  }
  return areas;
}

/// Every way of supplying a threat model comes through here, so this is where its faults are told.
ThreatModel checked_threat_model(const Task& task) {
  const auto artifact = task.optional_input("threat-model/1");
  if (!artifact) return {};
  ThreatModel model = parse_threat_model(artifact->read());
  keep_first(model.problems, 10);
  for (const std::string& problem : model.problems) task.warn("THREAT_MODEL.md: " + problem);
  return model;
}

std::vector<Area> areas_of(const Task& task, const SourceIndex& index) {
  const ThreatModel model = checked_threat_model(task);
  if (std::vector<Area> changed = changed_areas(task, index); !changed.empty()) return changed;
  std::vector<Area> areas = areas_of_threats(index, model);
  if (!model.threats.empty() && !areas.empty() && areas[0].origin == "code")
    task.warn(
        "THREAT_MODEL.md: no threat names a function or a file of the target, so the code "
        "alone decides the focus; name one in the surface column");
  share_out(areas, 1);
  // What the user asks for outweighs the threats, and a model's advice counts for less.
  for (auto [more, share] : {std::pair(configured_areas(task, index), 2.0),
                             std::pair(suggested_areas(task, index), 0.5)}) {
    share_out(more, share);
    areas.insert(areas.end(), more.begin(), more.end());
  }
  return areas;
}

std::vector<std::string> entry_points_of(const SourceIndex& index, const Area& area) {
  if (!area.entry_points.empty()) return area.entry_points;
  std::set<const EntryPoint*> reaching;  // In the index's order, which is by score.
  for (const SourceFunction* function : area.functions)
    for (const EntryPoint* entry : index.entry_points_reaching(*function)) reaching.insert(entry);
  std::vector<std::string> names;
  for (const EntryPoint* entry : reaching)
    if (std::ranges::count(names, index.function(*entry).name) == 0)
      names.push_back(index.function(*entry).name);
  return names;
}

json::object json_of(const SourceIndex& index, Area area) {
  rank_by(area.functions, [](const SourceFunction* function) { return weight_of(*function); });
  keep_first(area.functions, kMostFunctions);
  json::array functions;
  for (const SourceFunction* function : area.functions) {
    functions.push_back(json::object{{"name", function->name},
                                     {"file", function->file},
                                     {"line", function->line},
                                     {"last_line", function->last_line}});
    if (std::ranges::count(area.files, function->file) == 0) area.files.push_back(function->file);
  }
  std::vector<std::string> entries = entry_points_of(index, area);
  keep_first(entries, kMostEntryPoints);
  return {{"name", area.name},
          {"why", area.why},
          {"origin", area.origin},
          {"weight", std::round(area.weight * 1e6) / 1e6},
          {"threats", json_array(area.threats)},
          {"entry_points", json_array(entries)},
          {"files", json_array(area.files)},
          {"functions", std::move(functions)}};
}

void choose_focus(const Task& task) {
  const SourceIndex index(task.input("source-index/1"));
  std::vector<Area> areas = areas_of(task, index);
  rank_by(areas, [](const Area& area) { return area.weight; });
  keep_first(areas, kMostAreas);
  share_out(areas, 1);

  json::array listed;
  std::vector<const SourceFunction*> wordy;
  for (const Area& area : areas) {
    listed.push_back(json_of(index, area));
    wordy.insert(wordy.end(), area.functions.begin(), area.functions.end());
  }
  // To get to a changed line, an input must pass the code before it.
  for (const EntryPoint& entry : index.entry_points())
    if (entry.input == "harness" || &entry == index.entry_points().data())
      for (const SourceFunction* function : index.reachable_from(index.function(entry)))
        wordy.push_back(function);
  task.progress("areas", areas.size());
  task.emit("focus/1", pretty_json(json::object{{"areas", std::move(listed)},
                                                {"dictionary", dictionary_of(wordy)}}));
}

}  // namespace

Step focus_step() {
  return {.name = "focus",
          .description = "Ranks the areas to look at, from the threat model or a diff.",
          .consumes = {all("source-index/1"), all("threat-model/1").optional(),
                       all("diff/1").optional(), all("target/1"), all("threat-notes/1").optional()},
          .produces = {"focus/1"},
          .flags = CRS_STEP_ATOMIC,
          .run = choose_focus};
}

}  // namespace crs::recon
