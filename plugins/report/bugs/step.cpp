#include <algorithm>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/outcome.hpp>

#include "bugs/bug_folder.hpp"
#include "bugs/numbering.hpp"
#include "steps.hpp"

namespace crs::report {
namespace {

/// "No patch" means something only in a pipeline that could have made one.
bool is_patching(const Task& task) {
  const json::value run = parse_json(task.describe("run"));
  return std::ranges::any_of(array_at(run, "steps"), [](const json::value& step) {
    return std::ranges::count(array_at(step, "produces"), json::value("patch-result/1")) > 0;
  });
}

void emit_patch(const Task& task, const PatchEntry& patch) {
  const TemporaryFolder folder(task.scratch());
  write_file(folder / "patch.diff", patch.diff);
  write_file(folder / "patch_result.json", pretty_json(patch.result));
  task.emit_path("bug-patch/1", folder.path(),
                 {{"name", patch.name}, {"verified", text_at(patch.result, "verified")}});
}

void prepare(const Task& task) {
  task.declare_fact("origin", task.origin());
  task.declare_fact("patching", is_patching(task) ? "yes" : "no");
}

void run(const Task& task) {
  Conclusion conclusion =
      conclude(parse_json(task.input("triage/1")), judged_patches(task.inputs("patch-result/1")));
  BugFolders folders(task);
  for (FinalBug& final : conclusion.bugs)
    if (final.bug.is_reproduced()) folders.complete(final.bug);
  std::vector<json::value> repairs;
  for (const Artifact& report : task.inputs("repair-report/1"))
    repairs.push_back(parse_json(report));
  const Numbered numbered = number(std::move(conclusion.bugs), conclusion.patches, repairs);

  // The lists go first, since a stopped run may not leave time for every folder.
  const bool patching = is_patching(task);
  const std::string text =
      pretty_json(final_triage(std::move(conclusion.triage), numbered, patching));
  task.emit("final-triage/1", text);
  if (patching) task.emit("patch-summary/1", pretty_json(patch_summary(numbered, task.origin())));
  for (const PatchEntry& patch : numbered.patches) emit_patch(task, patch);
  for (const RankedBug& ranked : numbered.bugs)
    if (ranked.bug.is_reproduced())
      folders.emit(ranked, ranked.patch ? &numbered.patches[*ranked.patch] : nullptr);
}

}  // namespace

Step bugs_step() {
  return {.name = "bugs",
          .description = "Numbers the bugs as they stand after patches, and writes their folders.",
          .consumes = {all("triage/1"), all("patch-result/1").optional(),
                       all("repair-report/1").optional(), all("build/1").optional(),
                       all("pov/1").optional()},
          .produces = {"final-triage/1", "patch-summary/1", "bug/1", "bug-patch/1"},
          .flags = CRS_STEP_SUMMARY,
          .prepare = prepare,
          .run = run};
}

}  // namespace crs::report
