#include <algorithm>
#include <crs/toolkit/accepted.hpp>
#include <crs/toolkit/git.hpp>
#include <crs/toolkit/outcome.hpp>

#include "bugs/bug_folder.hpp"
#include "bugs/numbering.hpp"
#include "bugs/patch_folder.hpp"
#include "bugs/remarks.hpp"
#include "merging/regression.hpp"
#include "merging/series.hpp"
#include "steps.hpp"

namespace crs::report {
namespace {

/// The closing table is of bugs, and these patches may be about none.
void warn_if_unusable(const Task& task, const PatchEntry& patch) {
  const json::value result = patch.result;
  const std::string name = text_at(result, "patch_source", "PATCHES/" + patch.name);
  if (flag_at(result, "already_applied"))
    task.warn(name + " is already applied to the target. PATCHES.md has its verdict.");
  if (const std::string reason = text_at(result, "untested_reason"); !reason.empty())
    task.warn(name + " is untested. " + reason);
}

void prepare(const Task& task) {
  task.declare_fact("origin", task.origin());
  task.declare_fact("git", git_head(task) + git_prefix(task) + git_remote(task));
  declare_expired_acceptances(task);
  task.declare_fact("patching", is_patching(task) ? "yes" : "no");
}

void run(const Task& task) {
  Conclusion conclusion =
      conclude(parse_json(task.input("triage/1")), judged_patches(task.inputs("patch-result/1")));
  add_unjudged_patches(task, conclusion);
  BugFolders folders(task);
  for (FinalBug& final : conclusion.bugs)
    if (final.bug.is_reproduced()) folders.complete(final.bug);
  add_remarks(task, conclusion);
  std::vector<json::value> repairs;
  for (const Artifact& report : task.inputs("repair-report/1"))
    repairs.push_back(parse_json(report));
  Numbered numbered = number(conclusion.bugs, conclusion.patches, repairs);
  for (PatchEntry& patch : numbered.patches) {
    name_counterexample(task, patch);
    warn_if_unusable(task, patch);
  }

  // The lists go first, since a stopped run may not leave time for every folder.
  const bool patching = is_patching(task);
  emit_notices(task, conclusion.triage, numbered);
  const std::string text =
      pretty_json(final_triage(std::move(conclusion.triage), numbered, patching));
  task.emit("final-triage/1", text);
  if (patching || !numbered.patches.empty())
    task.emit("patch-summary/1", pretty_json(patch_summary(numbered, task.origin())));
  for (const PatchEntry& patch : numbered.patches) emit_patch(task, folders.build(), patch);
  for (const RankedBug& ranked : numbered.bugs)
    if (ranked.bug.is_reproduced())
      folders.emit(ranked, ranked.patch ? &numbered.patches[*ranked.patch] : nullptr);
  emit_series(task, conclusion);
  emit_regression_tests(task, folders, numbered);
}

}  // namespace

bool is_patching(const Task& task) {
  const json::value run = parse_json(task.describe("run"));
  return std::ranges::any_of(array_at(run, "steps"), [](const json::value& step) {
    return std::ranges::count(array_at(step, "produces"), json::value("patch-result/1")) > 0;
  });
}

Step bugs_step() {
  return {.name = "bugs",
          .description = "Numbers the bugs as they stand after patches, and writes their folders.",
          .consumes = {all("triage/1"), all("patch-result/1").optional(),
                       all("repair-report/1").optional(), all("build/1").optional(),
                       all("pov/1").optional(), all("patch/1").optional(), all("target/1"),
                       all("patch-set/1").optional(), all("bug-history/1").optional(),
                       all("program/1").optional()},
          .produces = {"final-triage/1", "patch-summary/1", "bug/1", "bug-patch/1", "notice/1",
                       "given-diffs/1", "commits/1", "regression-tests/1"},
          .flags = CRS_STEP_SUMMARY,
          .prepare = prepare,
          .run = run};
}

}  // namespace crs::report
