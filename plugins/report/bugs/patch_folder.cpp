#include "bugs/patch_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <set>

#include "bugs/reproduce.hpp"

namespace crs::report {
namespace {

constexpr size_t kMostReasonBytes = 300;

std::string why_unjudged(const json::value& run) {
  bool has_verifier = false;
  for (const json::value& step : array_at(run, "steps")) {
    if (!std::ranges::count(array_at(step, "produces"), json::value("patch-result/1"))) continue;
    has_verifier = true;
    if (const auto failures = texts_at(step, "failures"); !failures.empty())
      return fmt::format("It has no verdict, and {} failed: {}", text_at(step, "name"),
                         head(failures.front(), kMostReasonBytes));
  }
  if (!has_verifier) return "No step of this pipeline verifies patches.";
  return flag_at(run, "stopped") ? "The run was stopped before it had a verdict."
                                 : "No verifier gave a verdict on it.";
}

JudgedPatch untested(const Artifact& patch, const std::string& reason) {
  const std::string source = patch.label("source");
  json::object result = {{"id", patch.label("finding")},
                         {"verified", "static_review_only"},
                         {"untested_reason", reason},
                         {"rationale", patch.label("explanation")},
                         {"proposer", source.empty() ? patch.label("proposer") : "user"}};
  if (!source.empty()) result["patch_source"] = source;
  // As with a diff that the user gave, it is listed whether or not it is any bug's best.
  return {.patch = patch.id(),
          .diff = std::string(patch.read()),
          .result = std::move(result),
          .bug = patch.label("finding"),
          .is_given = true};
}

Reproduction reproduction_of(const Task& task, const Build* build, const json::value& result) {
  const json::value& example = member(result, "counterexample");
  Reproduction reproduction{task.origin(), {}, contains(text_at(result, "category"), "leak")};
  const std::string harness = text_at(example, "harness");
  if (build && std::ranges::count(build->harnesses(), harness, &Harness::name))
    reproduction.harnesses = {harness};
  reproduction.patch =
      flag_at(result, "already_applied") ? PatchState::applied : PatchState::not_applied;
  reproduction.flags = texts_at(example, "flags");
  for (const auto& [name, value] : object_at(example, "environment")) {
    if (!value.is_string()) continue;
    reproduction.environment[name] = value.get_string();
    // Each sanitizer's variable can turn leak checks off for all.
    if (contains(value.get_string(), "detect_leaks="))
      reproduction.is_leak = contains(value.get_string(), "detect_leaks=1");
  }
  return reproduction;
}

}  // namespace

void add_unjudged_patches(const Task& task, Conclusion& conclusion) {
  std::set<std::string> judged;
  for (const JudgedPatch& patch : conclusion.patches) judged.insert(patch.patch);
  std::vector<Artifact> patches = task.inputs("patch/1");
  std::erase_if(patches, [&](const Artifact& patch) { return judged.contains(patch.id()); });
  if (patches.empty()) return;
  std::ranges::sort(patches, {}, [](const Artifact& patch) {
    return std::pair(patch.label("source"), patch.id());
  });
  const std::string reason = why_unjudged(parse_json(task.describe("run")));
  for (const Artifact& patch : patches) {
    for (FinalBug& final : conclusion.bugs)
      if (!final.best_patch && final.bug.id == patch.label("finding"))
        final.best_patch = conclusion.patches.size();
    conclusion.patches.push_back(untested(patch, reason));
  }
}

void name_counterexample(const Task& task, PatchEntry& patch) {
  json::value* example = patch.result.if_contains("counterexample");
  if (!example || !example->is_object()) return;
  example->get_object().erase("script");
  try {
    task.find(text_at(*example, "artifact"));
    example->get_object()["script"] = fmt::format("PATCHES/{}/counterexample.sh", patch.name);
  } catch (const Error& error) {
    task.warn(fmt::format("PATCHES/{} lacks its counterexample: {}", patch.name, error.what()));
  }
}

void emit_patch(const Task& task, const Build* build, const PatchEntry& patch) {
  const json::value result = patch.result;
  const TemporaryFolder folder(task.scratch());
  write_file(folder / "patch.diff", patch.diff);
  write_file(folder / "patch_result.json", pretty_json(result));
  if (const json::value& example = member(result, "counterexample");
      member(example, "script").is_string()) {
    write_file(folder / "counterexample", task.find(text_at(example, "artifact")).read());
    write_file(folder / "counterexample.sh",
               reproduce_script(build, reproduction_of(task, build, result)), true);
  }
  task.emit_path("bug-patch/1", folder.path(),
                 {{"name", patch.name},
                  {"verified", text_at(result, "verified")},
                  {"status", text_at(result, "status")}});
}

}  // namespace crs::report
