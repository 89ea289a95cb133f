// Makes one diff of the verified patches that also pass together.
#include <algorithm>
#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/outcome.hpp>
#include <set>

#include "verify/steps/steps.hpp"
#include "verify/verifier.hpp"

namespace crs::verify {
namespace {

using Patches = std::vector<const JudgedPatch*>;

/// Where each line starts, and then the text's size.
std::vector<size_t> line_starts(std::string_view text) {
  std::vector<size_t> starts = {0};
  for (size_t at = 0; at < text.size(); ++at)
    if (text[at] == '\n' || at + 1 == text.size()) starts.push_back(at + 1);
  return starts;
}

/// One file with the edits of all its versions. Nothing when two of them change one line.
std::optional<std::string> merged(const std::string& original,
                                  const std::set<std::string>& versions) {
  if (versions.size() == 1) return *versions.begin();
  // By the bytes that they replace, so an insertion comes ahead of what is replaced there.
  std::set<std::tuple<size_t, size_t, std::string>> edits;
  const std::vector<size_t> old_starts = line_starts(original);
  for (const std::string& version : versions) {
    const std::vector<size_t> starts = line_starts(version);
    for (const LineChange& one : changed_lines(original, version)) {
      const size_t first = starts[one.new_first - 1];
      edits.emplace(old_starts[one.old_first - 1], old_starts[one.old_first - 1 + one.old_count],
                    version.substr(first, starts[one.new_first - 1 + one.new_count] - first));
    }
  }
  std::string text;
  size_t done = 0;
  for (const auto& [first, end, replacement] : edits) {
    if (first < done) return std::nullopt;
    text.append(original, done, first - done).append(replacement);
    done = end;
  }
  return text.append(original, done);
}

/// What a patch does to the target, together with those that it goes on top of.
TreeChange change_of(const JudgedPatch& patch, const Patches& patches, const FileReader& read) {
  const auto earlier =
      std::ranges::find(patches, text_at(patch.result, "after"), &JudgedPatch::patch);
  if (earlier == patches.end()) return apply_commits(patch.diff, read);
  const TreeChange below = change_of(**earlier, patches, read);
  TreeChange change = apply_commits(patch.diff, [&](const std::string& path) {
    return below.written.contains(path) ? below.written.at(path) : read(path);
  });
  change.written.insert(below.written.begin(), below.written.end());
  return change;
}

std::optional<std::string> united(const Build& build, const Patches& patches) {
  const FileReader read = [&](const std::string& path) { return build.read(path); };
  TreeChange all;
  std::map<std::string, std::set<std::string>> versions;
  for (const JudgedPatch* patch : patches) {
    const auto is_on_top = [&](const JudgedPatch* other) {
      return text_at(other->result, "after") == patch->patch;
    };
    if (patch->result.contains("after") &&
        std::ranges::count(patches, text_at(patch->result, "after"), &JudgedPatch::patch) == 0)
      return std::nullopt;
    if (std::ranges::any_of(patches, is_on_top)) continue;
    TreeChange change = change_of(*patch, patches, read);
    for (const auto& [path, text] : change.written) versions[path].insert(text);
    all.removed.merge(change.removed);
    all.executable.merge(change.executable);
  }
  for (const auto& [path, texts] : versions) {
    const std::optional<std::string> original = read(path);
    const std::optional<std::string> text = merged(original.value_or(""), texts);
    if (!text || all.removed.contains(path) || (!original && texts.size() > 1)) return std::nullopt;
    all.written[path] = *text;
  }
  return make_tree_diff(all, read);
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
  Patches best;
  for (const FinalBug& bug : conclusion.bugs) {
    const JudgedPatch* patch = bug.best_patch ? &conclusion.patches[*bug.best_patch] : nullptr;
    if (patch && patch->is_verified() && !patch->is_already_applied() &&
        std::ranges::count(best, patch) == 0)
      best.push_back(patch);
  }
  if (best.empty()) return;
  // A patch that goes on top of another is weighed after it.
  Patches on_top;
  std::erase_if(best, [&](const JudgedPatch* patch) {
    if (patch->result.contains("after")) on_top.push_back(patch);
    return patch->result.contains("after");
  });
  best.insert(best.end(), on_top.begin(), on_top.end());
  Combiner combiner(task);
  const Patches chosen = combiner.choose(best);
  if (!chosen.empty())
    task.emit("patch-set/1", combiner.diff_of(chosen),
              {{"patches", std::to_string(chosen.size())}});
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
