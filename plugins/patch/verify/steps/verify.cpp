// Judges one patch. Of what a proposer says, only the diff bears on the verdict.
#include <crs/toolkit/outcome.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <crs/toolkit/triage.hpp>

#include "verify/steps/result.hpp"
#include "verify/steps/steps.hpp"
#include "verify/verifier.hpp"

namespace crs::verify {
namespace {

/// A patch that was bent, try by try, to a proposer's random inputs meets other ones here.
constexpr unsigned kRandomSeed = 7919;

std::vector<Artifact> inputs_about(const Task& task, const std::string& type,
                                   const Artifact& patch) {
  std::vector<Artifact> found = task.inputs(type);
  std::erase_if(found,
                [&](const Artifact& one) { return one.references()["patch"] != patch.id(); });
  return found;
}

Build with_earlier_patches(const Build& build, const Artifact& patch) {
  const std::optional<Artifact> earlier = patch.follow("after");
  return earlier ? with_diff(with_earlier_patches(build, *earlier), earlier->read()) : build;
}

Verdict judge(const Task& task, const Artifact& patch, bool is_static) {
  Request request{.diff = patch.read(), .is_proposal = patch.label("source").empty()};
  for (const Artifact& input : inputs_about(task, "attack-input/1", patch))
    request.attacks.push_back({input.label("harness"), std::string(input.read())});
  std::optional<Build> build;
  if (const std::optional<Artifact> built = task.optional_input("build/1"))
    build.emplace(task, *built);
  if (build && !is_static && patch.follow("after"))
    return Verifier::on_top(task, with_earlier_patches(*build, patch), kRandomSeed).judge(request);
  if (build && !is_static) return Verifier(task, *build, kRandomSeed).judge(request);

  const auto read = [&](const std::string& path) {
    return build ? build->read(path) : read_inside(task.input("target/1").path(), path);
  };
  Verdict verdict = look_over(request, read, build ? &*build : nullptr);
  if (!build && verdict.passed())
    verdict.tiers[static_cast<size_t>(TierName::build)] = {
        TierName::build, is_static ? TierState::not_checked : TierState::failed,
        "There is no build of the target to apply it to."};
  return verdict;
}

void verify(const Task& task) {
  const Artifact patch = task.input("patch/1");
  const bool is_static = patch.label("mode") == "static";
  Verdict verdict = judge(task, patch, is_static);
  std::vector<std::string>& findings = verdict.credit.findings;
  if (const std::string claimed = claimed_finding(patch); findings.empty() && !claimed.empty())
    findings = {claimed};

  ResultContext context{.patch = patch, .is_static = is_static};
  for (const Bug& bug : bugs_in(parse_json(task.input("triage/1"))))
    if (!findings.empty() && bug.id == findings[0]) context.finding = bug.finding;
  for (const Artifact& one : inputs_about(task, "patch-review/1", patch))
    context.review = parse_json(one);

  Pairs references = {{"patch", patch.id()}};
  if (!verdict.diff.empty()) references["diff"] = task.emit("checked-diff/1", verdict.diff);
  if (const std::optional<Counterexample>& example = verdict.counterexample)
    references["counterexample"] = context.counterexample =
        task.emit("counterexample/1", example->input.bytes, {{"harness", example->input.harness}});
  const json::value result = patch_result(verdict, context);
  task.emit("patch-result/1", pretty_json(result), {{"verified", text_at(result, "verified")}},
            references);
  task.log(verdict.is_verified() ? "a patch passed" : verdict.feedback());
  if (verdict.is_verified() && !is_static) task.progress("patches", 1);
}

}  // namespace

Step verify_step() {
  Step step{
      .name = "verify",
      .description = "Judges each diff: scope, build, reproduce, regress, behaviour, re-attack.",
      .consumes = Verifier::inputs(),
      .produces = {"patch-result/1", "checked-diff/1", "counterexample/1"},
      .max_cores = 2,
      .prepare = declare_toolchain,
      .run = verify};
  step.consumes.insert(step.consumes.end(),
                       {each("patch/1"), all("build/1").optional(), all("target/1"),
                        all("attack-input/1").optional(), all("patch-review/1").optional()});
  return step;
}

}  // namespace crs::verify
