// A submission cannot be taken back, so a patch waits for every verdict that could count against
// it.
#include <algorithm>
#include <crs/toolkit/outcome.hpp>

#include "exchange.hpp"
#include "steps.hpp"

namespace crs::oss {
namespace {

void choose(const Task& task) {
  for (const Artifact& result : results_to_submit(task))
    task.emit("oss-crs-choice/1", result.id(), {}, {{"result", result.id()}});
}

void prepare_choosing(const Task& task) {
  if (!is_open(task, "submit", "patch")) throw Skipped{"the option submit leaves out patch"};
}

}  // namespace

std::vector<Artifact> results_to_submit(const Task& task) {
  std::vector<Artifact> results = task.inputs("patch-result/1");
  std::ranges::sort(results, {}, &Artifact::id);
  const json::value no_bugs = json::object{{"findings", json::array()}};
  std::vector<Artifact> chosen;
  for (const JudgedPatch& patch : conclude(no_bugs, judged_patches(results)).patches) {
    if (!patch.is_verified() || patch.is_already_applied()) continue;
    if (!task.find(patch.patch).label(kFetchedLabel).empty()) continue;
    chosen.push_back(*std::ranges::find_if(results, [&](const Artifact& result) {
      const std::vector<JudgedPatch> own = judged_patches({result});
      return !own.empty() && own[0].patch == patch.patch && own[0].passed() &&
             own[0].diff == patch.diff;
    }));
  }
  return chosen;
}

Step choose_step() {
  return {.name = "choose",
          .description = "Picks the patches that no verifier refuses or doubts.",
          .consumes = {all("patch-result/1").optional()},
          .produces = {"oss-crs-choice/1"},
          .flags = CRS_STEP_LOCAL,
          .prepare = prepare_choosing,
          .run = choose};
}

}  // namespace crs::oss
