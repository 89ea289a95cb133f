// Makes one diff of the verified patches that also pass together.
#include <algorithm>
#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/outcome.hpp>
#include <set>

#include "ladder/ladder.hpp"
#include "ladder/steps.hpp"

namespace crs {
namespace {

using Patches = std::vector<const JudgedPatch*>;

/// Without context, so that a patch's neighbour cannot keep it from applying.
std::vector<Hunk> bare_hunks(const FileDiff& file) {
  std::vector<Hunk> hunks;
  const std::vector<LineChange> changes = file.changes();
  for (const Hunk& hunk : file.hunks) {
    bool in_change = false;
    for (const std::string& line : hunk.lines) {
      if (line[0] != ' ' && !in_change) {
        const LineChange& change = changes[hunks.size()];
        hunks.push_back({change.old_first - (change.old_count == 0), 0, {}});
      }
      in_change = line[0] != ' ';
      if (in_change) hunks.back().lines.push_back(line);
    }
  }
  return hunks;
}

/// Nothing when two of them change one line.
std::optional<std::string> united(const Build& build, const Patches& patches) {
  // By the last line before them, with what is inserted there ahead of what is replaced.
  std::map<std::string, std::map<std::tuple<int, bool, std::vector<std::string>>, Hunk>> files;
  for (const JudgedPatch* patch : patches) {
    for (const FileDiff& file : parse_diff(patch->diff)) {
      for (const Hunk& hunk : bare_hunks(file)) {
        const bool replaces = hunk.lines[0][0] == '-';
        files[file.path].emplace(std::tuple(hunk.old_start - replaces, replaces, hunk.lines), hunk);
      }
    }
  }
  std::string diff;
  for (const auto& [path, hunks] : files) {
    FileDiff file{.path = path, .hunks = {}, .special = {}};
    int next_free = 0;
    for (const auto& [key, hunk] : hunks) {
      if (std::get<0>(key) < next_free) return std::nullopt;
      const auto removes = [](const std::string& line) { return line[0] == '-'; };
      next_free = std::get<0>(key) + static_cast<int>(std::ranges::count_if(hunk.lines, removes));
      file.hunks.push_back(hunk);
    }
    const auto read = [&](const std::string& name) { return build.read(name); };
    for (const auto& [name, text] : apply_diff({file}, read))
      diff += make_diff(name, *read(name), text);
  }
  return diff;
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
  bool pass_together(const Patches& patches) {
    if (patches.size() == 1) return true;
    const std::optional<std::string> diff = united(build_, patches);
    if (!diff) return refuse("two patches change the same line");
    if (!ladder_) ladder_.emplace(task_, build_);
    const Climb climb = ladder_->climb(*diff);
    if (!climb.passed()) return refuse(climb.failure()->summary);
    const std::set<std::string> silenced(climb.silenced.begin(), climb.silenced.end());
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
  std::optional<Ladder> ladder_;
  std::string reason_;
};

void combine(const Task& task) {
  const Conclusion conclusion =
      conclude(parse_json(task.input("triage/1")), judged_patches(task.inputs("patch-result/1")));
  Patches best;
  for (const FinalBug& bug : conclusion.bugs) {
    const JudgedPatch* patch = bug.best_patch ? &conclusion.patches[*bug.best_patch] : nullptr;
    if (patch && patch->passed() && std::ranges::count(best, patch) == 0) best.push_back(patch);
  }
  if (best.empty()) return;
  Combiner combiner(task);
  const Patches chosen = combiner.choose(best);
  task.emit("patch-set/1", combiner.diff_of(chosen), {{"patches", std::to_string(chosen.size())}});
}

}  // namespace

Step combine_step() {
  Step step{.name = "combine",
            .description = "Writes PATCHES/all.diff, of the verified patches that pass together.",
            .consumes = Ladder::inputs(),
            .produces = {"patch-set/1"},
            .run = combine};
  step.consumes.insert(step.consumes.end(), {all("patch-result/1"), all("build/1")});
  return step;
}

}  // namespace crs
