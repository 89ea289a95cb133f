// What is known while repair is still at work, so that nobody has to wait for its slowest bug.
#include <algorithm>
#include <crs/toolkit/outcome.hpp>

#include "bugs/bug_folder.hpp"
#include "documents/markdown.hpp"
#include "steps.hpp"

namespace crs::report {
namespace {

constexpr const char* kType = "interim-results/1";

void emit_bugs(const Task& task) {
  // Without repair the final results come at once.
  if (!is_patching(task)) return;
  Conclusion conclusion = conclude(parse_json(task.input("triage/1")), {});
  BugFolders folders(task);
  for (FinalBug& final : conclusion.bugs)
    if (final.bug.is_reproduced()) folders.complete(final.bug);
  const Numbered numbered = number(std::move(conclusion.bugs), {}, {});
  const TemporaryFolder folder(task.scratch());
  for (const RankedBug& ranked : numbered.bugs)
    if (ranked.bug.is_reproduced()) folders.write(ranked, nullptr, folder / "bugs" / ranked.name);
  const Results results(task.target(), final_triage(std::move(conclusion.triage), numbered, false),
                        {}, {});
  write_file(
      folder / "TRIAGE.md",
      triage_markdown(results, "",
                      {"Repair is still at work, and its patches may merge or split these bugs."}));
  task.emit_path(kType, folder.path(), {{"place", "."}});
}

void emit_patches(const Task& task) {
  std::vector<JudgedPatch> patches = judged_patches(task.inputs("patch-result/1"));
  std::erase_if(patches, [](auto& one) { return !one.is_verified() || one.is_already_applied(); });
  if (patches.empty()) return;
  const Numbered numbered = number(conclude(parse_json(task.input("triage/1")), {}).bugs, {}, {});
  for (const JudgedPatch& patch : patches) {
    const auto bug = std::ranges::find(numbered.bugs, text_at(patch.result, "id"),
                                       [](const RankedBug& one) -> auto& { return one.bug.id; });
    // A patch that goes on top of another has no number yet.
    if (bug == numbered.bugs.end() || patch.result.contains("after")) continue;
    const TemporaryFolder folder(task.scratch());
    write_file(folder / "patch.diff", patch.diff);
    write_file(folder / "patch_result.json", pretty_json(patch.result));
    task.emit_path(kType, folder.path(), {{"place", "PATCHES/" + bug->name}});
  }
}

}  // namespace

Step interim_bugs_step() {
  return {.name = "interim-bugs",
          .description = "Writes TRIAGE.md and bugs/ as soon as triage is done.",
          .consumes = {all("triage/1"), all("build/1").optional(), all("pov/1").optional(),
                       all("program/1").optional()},
          .produces = {kType},
          .run = emit_bugs};
}

Step interim_patches_step() {
  return {.name = "interim-patches",
          .description = "Writes each patch as soon as it is verified.",
          .consumes = {each("patch-result/1", 16).optional(), all("triage/1")},
          .produces = {kType},
          .run = emit_patches};
}

}  // namespace crs::report
