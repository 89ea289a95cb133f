#include <fmt/chrono.h>

#include <algorithm>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/text.hpp>
#include <ctime>

#include "build/settings.hpp"
#include "survey/source/rank.hpp"
#include "survey/source/steps.hpp"
#include "survey/threats/draft_model.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostFixes = 300;
constexpr const char* kFixPattern =
    "CVE-[0-9]{4}|vulnerab|security (fix|issue|bug)|overflow|overrun|over-?read|out.of.bounds?|"
    "use.after.free|double.free|null.*deref|segfault|off.by.one|memory corruption|oss-fuzz|"
    "memory leak|(infinite|endless) (loop|recursion)|"
    "(fix|avoid|prevent).* crash";

std::optional<std::string> own_threat_model(const fs::path& target) {
  const std::vector<std::string> files = files_below(target);
  for (const std::string folder : {"", "docs/", "doc/", ".github/"})
    for (const std::string& path : files)
      if (replace_all(lower(path), "-", "_") == folder + "threat_model.md")
        return read_inside(target, path);
  return std::nullopt;
}

History history_of(const Task& task, const SourceIndex& index) {
  std::set<std::string> library;
  for (const SourceFunction& function : index.functions())
    if (function.is_library) library.insert(function.file);
  History history{git_head(task), git_log(task, kMostFixes, kFixPattern)};
  for (Commit& fix : history.fixes)
    std::erase_if(fix.files, [&](const std::string& file) { return !library.contains(file); });
  std::erase_if(history.fixes, [](const Commit& fix) { return fix.files.empty(); });
  return history;
}

void add_notes(ThreatModel& model, const json::value& notes) {
  if (const std::string context = text_at(notes, "context"); !context.empty())
    model.context = context + "\n\n" + model.context;
  for (const json::value& row : array_at(notes, "assets"))
    model.assets.push_back(
        {text_at(row, "asset"), text_at(row, "description"), text_at(row, "sensitivity")});
  for (const json::value& row : array_at(notes, "entry_points"))
    model.entry_points.push_back({text_at(row, "entry_point"), text_at(row, "description"),
                                  text_at(row, "trust_boundary"),
                                  text_at(row, "reachable_assets")});
  for (const json::value& row : array_at(notes, "threats"))
    model.threats.push_back({"T" + std::to_string(model.threats.size() + 1), text_at(row, "threat"),
                             text_at(row, "actor"), text_at(row, "surface"), text_at(row, "asset"),
                             text_at(row, "impact"), text_at(row, "likelihood"),
                             text_at(row, "status", "unmitigated"), text_at(row, "controls"),
                             text_at(row, "evidence")});
  for (const json::value& row : array_at(notes, "deprioritized"))
    model.deprioritized.push_back({text_at(row, "threat"), text_at(row, "reason")});
  for (const std::string& question : texts_at(notes, "open_questions"))
    model.open_questions.push_back(question);
  sort_threats(model.threats);
}

void write_threat_model(const Task& task) {
  if (const auto own = own_threat_model(task.input("target/1").path())) {
    task.log("using the target's own threat model");
    task.emit("threat-model/1", *own);
    return;
  }
  const SourceIndex index(task.input("source-index/1"));
  const History history = history_of(task, index);
  ThreatModel model = draft_threat_model(index, history);
  model.name = task.target();
  describe_limits(model, Tree(task.input("target/1").path()), index, history);
  const Settings settings = readable_settings(task);
  if (!settings.known_bugs.empty())
    model.context += "\n\nThe project knows of these bugs: " + join(settings.known_bugs, "; ");
  if (const auto lines = lines_of(trim(settings.attack_surface)); !lines.empty())
    model.context += "\n\nThe project describes its attack surface so: " +
                     join(Words(lines.begin(), lines.end()), " ");

  std::string mode = "bootstrap", inputs = history.head.empty() ? "source" : "source, git history";
  for (const Artifact& artifact : task.inputs("threat-notes/1")) {
    const json::value notes = parse_json(artifact);
    add_notes(model, notes);
    mode = text_at(notes, "mode", mode);
    inputs += ", a model's notes";
  }
  model.provenance = {
      {"mode", mode},
      {"date", fmt::format("{:%Y-%m-%d}", fmt::gmtime(std::time(nullptr)))},
      {"target", model.name + (history.head.empty() ? "" : " @ " + history.head.substr(0, 10))},
      {"inputs", inputs},
      {"owner", "unset"}};
  task.progress("threats", model.threats.size());
  task.emit("threat-model/1", threat_model_markdown(model));
}

}  // namespace

Step threat_model_step() {
  return {
      .name = "threat-model",
      .description = "Writes THREAT_MODEL.md from the code and its history, unless you have one.",
      .consumes = {all("target/1"), all("source-index/1"), all("threat-notes/1").optional()},
      .produces = {"threat-model/1"},
      .flags = CRS_STEP_ATOMIC,
      .prepare = [](const Task& task) { task.declare_fact("git HEAD", git_head(task)); },
      .run = write_threat_model};
}

}  // namespace crs::recon
