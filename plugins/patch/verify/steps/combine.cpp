// Makes one diff of the verified patches that also pass together.
#include <algorithm>
#include <crs/toolkit/patch_set.hpp>
#include <crs/toolkit/text.hpp>
#include <set>

#include "verify/steps/steps.hpp"
#include "verify/verifier.hpp"

namespace crs::verify {
namespace {

std::optional<std::string> united(const Build& build, const Patches& patches) {
  const FileReader read = [&](const std::string& path) { return build.read(path); };
  const std::optional<TreeChange> change = combined_change(patches, read);
  return change ? std::optional(make_tree_diff(*change, read)) : std::nullopt;
}

class Combiner {
 public:
  explicit Combiner(const Task& task) : task_(task), build_(task, task.input("build/1")) {}

  /// All of them if they pass together, else as many as do, the higher ranked first.
  Patches choose(const Patches& patches) {
    if (pass_together(patches)) return patches;
    Patches chosen;
    for (const JudgedPatch* patch : patches) {
      chosen.push_back(patch);
      if (chosen.size() < patches.size() && pass_together(chosen)) continue;
      chosen.pop_back();
      task_.warn("PATCHES/all.diff leaves out the patch for " + patch->bug + ": " + reason_);
    }
    return chosen;
  }

  std::string diff_of(const Patches& patches) const { return united(build_, patches).value_or(""); }

 private:
  /// Each was weighed alone, against its own bug. Together they must do nothing worse.
  bool pass_together(const Patches& patches) {
    if (patches.size() == 1 && !patches[0]->result.contains("after")) return true;
    const std::optional<std::string> diff = united(build_, patches);
    if (!diff)
      return refuse(
          "two patches change the same line, or one lacks the patch that it goes on top of");
    if (!verifier_) verifier_.emplace(task_, build_);
    const Verdict verdict =
        verifier_->judge({.diff = *diff, .is_proposal = false, .is_combination = true});
    if (!verdict.passed()) return refuse(verdict.failure()->summary);
    const std::set<std::string> silenced(verdict.credit.silenced.begin(),
                                         verdict.credit.silenced.end());
    for (const JudgedPatch* patch : patches)
      for (const std::string& input : texts_at(patch->result, "silenced"))
        if (!silenced.contains(input)) return refuse("together they leave a fixed bug crashing");
    return true;
  }

  bool refuse(std::string reason) {
    reason_ = std::move(reason);
    return false;
  }

  const Task& task_;
  Build build_;
  std::optional<Verifier> verifier_;
  std::string reason_;
};

void combine(const Task& task) {
  const Conclusion conclusion =
      conclude(parse_json(task.input("triage/1")), judged_patches(task.inputs("patch-result/1")));
  const Patches best = verified_patches(conclusion);
  if (best.empty()) return;
  Combiner combiner(task);
  const Patches chosen = combiner.choose(best);
  std::vector<std::string> marks;
  for (const JudgedPatch* patch : chosen) marks.push_back(mark_of(*patch));
  if (!chosen.empty())
    task.emit("patch-set/1", combiner.diff_of(chosen),
              {{"patches", std::to_string(chosen.size())}, {"diffs", join(marks, " ")}});
}

}  // namespace

Step combine_step() {
  Step step{.name = "combine",
            .description = "Writes PATCHES/all.diff, of the verified patches that pass together.",
            .consumes = Verifier::inputs(),
            .produces = {"patch-set/1"},
            .max_cores = 64,
            .run = combine};
  step.consumes.insert(step.consumes.end(), {all("patch-result/1"), all("build/1")});
  return step;
}

}  // namespace crs::verify
