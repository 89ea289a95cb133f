// Judges patches. Of what a proposer says, only the diff bears on the verdict.
#include <fmt/format.h>

#include "ladder/result.hpp"
#include "ladder/scope.hpp"
#include "ladder/steps.hpp"

namespace crs {
namespace {

/// A patch that was bent, try by try, to a proposer's random inputs meets other ones here.
constexpr unsigned kRandomSeed = 7919;
/// The patches of one task share the work on the unpatched code.
constexpr uint32_t kBatch = 2;

std::vector<Artifact> inputs_about(const Task& task, const std::string& type,
                                   const Artifact& patch) {
  std::vector<Artifact> found = task.inputs(type);
  std::erase_if(found,
                [&](const Artifact& one) { return one.references()["patch"] != patch.id(); });
  return found;
}

class Verifier {
 public:
  explicit Verifier(const Task& task)
      : task_(task), bugs_(bugs_in(parse_json(task.input("triage/1")))) {
    if (const std::optional<Artifact> build = task.optional_input("build/1"))
      build_.emplace(task, *build);
  }

  void verify(const Artifact& patch) {
    const bool is_static = patch.label("mode") == "static";
    Climb climb = is_static || !build_ ? look_over(patch, is_static) : climb_with(patch);
    if (climb.findings.empty()) climb.findings = claimed_findings(patch);

    json::value finding, review;
    for (const Bug& bug : bugs_)
      if (!climb.findings.empty() && bug.id == climb.findings[0]) finding = bug.finding;
    for (const Artifact& one : inputs_about(task_, "patch-review/1", patch))
      review = parse_json(one);

    Pairs references = {{"patch", patch.id()}};
    if (!climb.diff.empty()) references["diff"] = task_.emit("checked-diff/1", climb.diff);
    const json::value result = patch_result(climb, is_static, patch, finding, review);
    task_.emit("patch-result/1", pretty_json(result), {{"verified", text_at(result, "verified")}},
               references);
    task_.log(climb.passed() ? "a patch passed" : climb.feedback());
    if (climb.passed() && !is_static) task_.progress("patches", ++passed_);
  }

 private:
  Climb climb_with(const Artifact& patch) {
    if (!ladder_) ladder_.emplace(task_, *build_, kRandomSeed);
    std::vector<Sample> attacks;
    for (const Artifact& input : inputs_about(task_, "attack-input/1", patch))
      attacks.push_back({input.label("harness"), std::string(input.read())});
    return ladder_->climb(patch.read(), {}, attacks);
  }

  /// All that can be checked without running anything.
  Climb look_over(const Artifact& patch, bool is_static) const {
    const auto read = [&](const std::string& path) {
      return build_ ? build_->read(path) : read_inside(task_.input("target/1").path(), path);
    };
    Climb climb;
    std::optional<Edit> edit;
    climb.tiers.push_back(check_scope(patch.read(), read, build_ ? &*build_ : nullptr, edit));
    if (edit) climb.diff = edit->diff;
    if (edit) climb.changed_lines = edit->line_count();
    climb.tiers.push_back(climb.failure()
                              ? Tier{"build", TierState::not_checked, "An earlier tier failed."}
                              : try_build(*edit, is_static));
    for (const char* name : {"reproduce", "regress", "behaviour", "re-attack"})
      climb.tiers.push_back({name, TierState::not_checked, "No input was run."});
    return climb;
  }

  Tier try_build(const Edit& edit, bool is_static) const {
    if (!build_)
      return {"build", is_static ? TierState::not_checked : TierState::failed,
              "There is no build of the target to apply it to."};
    try {
      build_->rebuild({.changes = edit.files});
      return {"build", TierState::passed, "It builds."};
    } catch (const BuildError& error) {
      return {"build", TierState::failed, fmt::format("It does not build: {}", error.what())};
    }
  }

  /// Where to file a result that no run ties to a bug.
  static std::vector<std::string> claimed_findings(const Artifact& patch) {
    if (const std::optional<Artifact> job = patch.follow("job"))
      return {text_at(member(parse_json(*job), "finding"), "id")};
    if (!patch.label("finding").empty()) return {patch.label("finding")};
    return {};
  }

  const Task& task_;
  std::vector<Bug> bugs_;
  std::optional<Build> build_;
  std::optional<Ladder> ladder_;
  int passed_ = 0;
};

void verify(const Task& task) {
  Verifier verifier(task);
  for (const Artifact& patch : task.inputs("patch/1")) verifier.verify(patch);
}

}  // namespace

Step verify_step() {
  Step step{
      .name = "verify",
      .description = "Judges each diff: scope, build, reproduce, regress, behaviour, re-attack.",
      .consumes = Ladder::inputs(),
      .produces = {"patch-result/1", "checked-diff/1"},
      .run = verify};
  step.consumes.insert(step.consumes.end(),
                       {each("patch/1", kBatch), all("build/1").optional(), all("target/1"),
                        all("attack-input/1").optional(), all("patch-review/1").optional()});
  return step;
}

}  // namespace crs
