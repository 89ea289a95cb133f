#include "bugs/bug_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <crs/toolkit/git.hpp>
#include <crs/toolkit/text.hpp>
#include <unordered_set>

#include "bugs/reproduce.hpp"

namespace crs::report {
namespace {

/// The name that the user knows the input by, made safe to type and to list.
std::string file_name_of(const Artifact& input) {
  std::string name = fs::path(input.label("source")).filename().string().substr(0, 150);
  for (char& letter : name)
    if (!std::isalnum(static_cast<unsigned char>(letter)) && !contains("._-+,:", {&letter, 1}))
      letter = '_';
  if (name.empty()) return input.digest().substr(0, 16);
  return name[0] == '.' || name[0] == '-' ? "_" + name : name;
}

void set_if_empty(json::object& finding, std::string_view name, json::value value) {
  json::value& known = finding[name];
  if (known.is_null() || known == "" || known == 0) known = std::move(value);
}

void add_crash(Bug& bug, const CrashReport& report) {
  set_if_empty(bug.finding, "sanitizer_output", json::string(report.text));
  set_if_empty(bug.finding, "crash", crash_to_json(report));
  set_if_empty(bug.finding, "title", json::string(describe(report)));
  set_if_empty(bug.finding, "category", json::string(report.kind));
  if (const Frame* site = report.site(); site && bug.file.empty()) {
    bug.finding["file"] = bug.file = site->file;
    bug.finding["line"] = bug.line = site->line;
    set_if_empty(bug.finding, "function", json::string(short_function(site->function)));
  }
  if (bug.title.empty()) bug.title = describe(report);
  if (bug.category.empty()) bug.category = report.kind;
  if (!bug.finding.contains("identity")) bug.identity = derived_identity(bug);
}

bool has_harness(const Build& build, const std::string& name) {
  return std::ranges::count(build.harnesses(), name, &Harness::name) > 0;
}

/// The finding, with the members by which the reference harness's tools know a crash.
json::object report_of(const RankedBug& ranked, const PatchEntry* patch, json::array inputs) {
  json::object report{{"bug", ranked.name}};
  for (const auto& [name, value] : ranked.bug.finding)
    if (name != "inputs" && name != "absorbed" && name != "sanitizer_output") report[name] = value;
  report["identity"] = ranked.bug.identity;
  report["proof"] = ranked.bug.proof;
  report["signature"] = {{"crash_type", ranked.bug.category}};
  if (!report["crash"].is_object()) report["crash"] = {{"kind", ranked.bug.category}};
  report["crash"].get_object()["crash_type"] = ranked.bug.category;
  if (patch)
    report["patch"] = {{"folder", "PATCHES/" + patch->name},
                       {"verified", patch->result.at("verified")},
                       {"status", patch->result.at("status")},
                       {"doubts", json_array(texts_at(patch->result, "doubts"))}};
  if (ranked.analysis.is_object()) report["repair_analysis"] = ranked.analysis;
  report["members"] = std::move(inputs);
  return report;
}

}  // namespace

BugFolders::BugFolders(const Task& task)
    : task_(task), project_{task.target(), git_remote(task), git_head(task)} {
  if (const auto artifact = task.optional_input("build/1")) build_.emplace(task, *artifact);
  for (const Artifact& pov : task.inputs("pov/1")) povs_.emplace(pov.id(), pov);
}

Artifact BugFolders::find(const std::string& id) const {
  const auto found = povs_.find(id);
  return found == povs_.end() ? task_.find(id) : found->second;
}

BugInput BugFolders::pov_of(const Bug& bug) const {
  if (!bug.minimised.empty()) return smallest_input(task_, bug);
  return std::ranges::min(bug.inputs, {},
                          [&](const BugInput& input) { return find(input.artifact).size(); });
}

std::string BugFolders::smallest_input_of(const Bug& bug) const {
  return std::string(find(pov_of(bug).artifact).read());
}

std::optional<Replay> BugFolders::replay(const Artifact& input, std::string& harness) {
  if (!has_harness(*build_, harness) && build_->harnesses().size() == 1)
    harness = build_->harnesses().front().name;
  if (task_.should_stop()) return std::nullopt;
  if (!has_harness(*build_, harness))
    harness = harness_crashed_by(*build_, input.read(), input.label("harness")).value_or("");
  if (harness.empty()) return std::nullopt;
  Replayer& replayer =
      replayers_.try_emplace(harness, *build_, harness, ReplayOptions{.leaks = true}).first->second;
  return replayer.run(input.read());
}

void BugFolders::complete(Bug& bug) {
  const BugInput pov = pov_of(bug);
  if (!pov.harness.empty()) bug.harness = pov.harness;
  const bool has_output = bug.finding.contains("sanitizer_output");
  if (!build_ || (has_output && has_harness(*build_, bug.harness))) return;
  const std::optional<Replay> result = replay(find(pov.artifact), bug.harness);
  if (!bug.harness.empty()) set_if_empty(bug.finding, "harness", json::string(bug.harness));
  if (!result) return;
  if (result->crashed())
    add_crash(bug, result->report);
  else if (!has_output)
    task_.warn(fmt::format("triage calls {} reproduced, but its smallest input did not crash again",
                           bug.id));
}

json::array BugFolders::write_inputs(const Bug& bug, const fs::path& folder) const {
  json::array members;
  std::unordered_set<std::string> taken;
  for (const BugInput& member : bug.inputs) {
    const Artifact input = find(member.artifact);
    std::string file = "inputs/" + file_name_of(input);
    while (!taken.insert(file).second) file += "-" + member.artifact.substr(0, 8);
    write_file(folder / file, input.read());
    json::object entry{{"file", file}, {"artifact", member.artifact}};
    if (!member.harness.empty()) entry["harness"] = member.harness;
    if (const std::string source = input.label("source"); !source.empty()) entry["source"] = source;
    members.push_back(std::move(entry));
  }
  return members;
}

std::string BugFolders::script_for(const Bug& bug) {
  if (build_ && build_->system() == "prebuilt" && has_harness(*build_, bug.harness))
    return program_script(*build_, build_->harness(bug.harness));
  Reproduction reproduction{task_.origin(), {}, contains(bug.category, "leak")};
  std::vector<std::string>& names = reproduction.harnesses;
  if (build_ && has_harness(*build_, bug.harness)) {
    names.push_back(bug.harness);
    for (const BugInput& input : bug.inputs)
      if (!std::ranges::count(names, input.harness) && has_harness(*build_, input.harness))
        names.push_back(input.harness);
  }
  std::string& script = scripts_[{names, reproduction.is_leak}];
  if (script.empty()) script = reproduce_script(build(), reproduction);
  return with_function(script, text_at(bug.finding, "function"));
}

void BugFolders::write(const RankedBug& ranked, const PatchEntry* patch, const fs::path& folder) {
  const Bug& bug = ranked.bug;
  const json::value* output = bug.finding.if_contains("sanitizer_output");
  write_file(folder / "pov", smallest_input_of(bug));
  write_file(folder / "sanitizer.txt",
             output && output->is_string()
                 ? std::string_view(output->get_string())
                 : "No report was recorded for this input. reproduce.sh prints one.\n");
  write_file(folder / "report.json",
             pretty_json(report_of(ranked, patch, write_inputs(bug, folder))));
  write_file(folder / "reproduce.sh", script_for(bug), true);
  write_file(folder / "advisory.md", advisory_markdown(project_, bug, patch));
  write_file(folder / "osv.json", pretty_json(advisory_osv(project_, bug, patch)));
}

void BugFolders::emit(const RankedBug& ranked, const PatchEntry* patch) {
  const Bug& bug = ranked.bug;
  const TemporaryFolder folder(task_.scratch());
  write(ranked, patch, folder.path());
  Pairs labels{{"name", ranked.name}, {"identity", bug.identity}};
  if (!bug.harness.empty()) labels["harness"] = bug.harness;
  task_.emit_path("bug/1", folder.path(), labels, {{"pov", pov_of(bug).artifact}});
}

}  // namespace crs::report
