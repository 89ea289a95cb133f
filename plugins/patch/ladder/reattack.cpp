// The re-attack tier: new fuzzing of the patched code, started from the bug's inputs.
#include <fmt/format.h>

#include <algorithm>

#include "ladder/comparison.hpp"
#include "ladder/trial.hpp"

namespace crs {
namespace {

constexpr size_t kExecutions = 50000;
constexpr size_t kStartingInputs = 200;
constexpr int kFocusMargin = 6;
/// Crashes that are looked at one by one. Each stands for many with the same stack.
constexpr size_t kMostReplays = 600;

class Attack {
 public:
  explicit Attack(Trial& trial) : trial_(trial) {}

  /// False once an input is held against the patch.
  bool judge(const std::vector<Sample>& inputs) {
    for (const Sample& input : inputs)
      if (!refusal_ && judged_.size() < kMostReplays &&
          judged_.emplace(input.harness, input.bytes).second)
        judge_one(input);
    return !refusal_;
  }

  bool judge_suspects() {
    std::vector<Sample> inputs = trial_.suspects;
    for (size_t rank = 0, before = SIZE_MAX; before != inputs.size(); ++rank) {
      before = inputs.size();  // One of each kind first.
      for (const auto& [kind, examples] : trial_.comparison->suspects)
        if (rank < examples.size()) inputs.push_back({trial_.harness, examples[rank]});
    }
    return judge(inputs);
  }

  /// Returns the inputs that it kept for their coverage.
  Inputs fuzz() {
    const Baseline& baseline = trial_.baseline;
    const TemporaryFolder folder(baseline.task.scratch());
    const Inputs start = starting_inputs();
    write_inputs(folder / "start", start);
    result_ = trial_.comparison->watcher->fuzzer().run(
        {.corpus = folder / "found",
         .seeds = {folder / "start"},
         .seconds = static_cast<double>(baseline.scaled(90)) + 30,
         .executions = start.size() + baseline.scaled(kExecutions),
         .random_seed = baseline.random_seed,
         .focus = trial_.edit.new_ranges(kFocusMargin),
         .leaks = true,
         .timeout_seconds = 3,
         .crashes_per_site = 4,
         .on_crash = [&](const FuzzCrash& crash) {
           return judge({{trial_.harness, crash.input}});
         }});
    return read_inputs(folder / "found");
  }

  Tier tier() const {
    Tier tier = refusal_.value_or(Tier{{}, TierState::passed});
    tier.evidence["executions"] = result_.executions;
    tier.evidence["crashes_replayed"] = judged_.size();
    if (refusal_) return tier;

    std::set<std::string> others;
    for (const auto& entry : trial_.surviving) others.insert(describe(entry.second));
    tier.evidence["other_bugs"] = json_array({others.begin(), others.end()});
    tier.summary = fmt::format(
        "{} executions aimed at the patch found no variant of the bug, and no new crash, leak or "
        "hang.",
        result_.executions);
    if (!result_.problem.empty()) {
      tier.state = TierState::failed;
      tier.summary = "The patched harness could not be fuzzed: " + result_.problem;
    }
    return tier;
  }

 private:
  void judge_one(const Sample& input) {
    const Replay after = trial_.replay(input.harness, input.bytes);
    if (!after.crashed()) return;
    Baseline& baseline = trial_.baseline;
    const Replay before = baseline.station(input.harness).checker().run(input.bytes);
    if (before.crashed()) baseline.remember(before.report);
    const std::string reason =
        trial_.blame(input, before.crashed() ? &before.report : nullptr, after.report);
    if (!reason.empty()) refusal_ = trial_.refuse(input, "A new input", reason, after.report);
  }

  /// Inputs of other bugs are among them, to find such a bug again if the patch only masks it.
  Inputs starting_inputs() const {
    const Comparison& comparison = *trial_.comparison;
    Inputs silenced, mended;
    for (size_t index = 0; index < trial_.after.size(); ++index) {
      const Sample& input = trial_.baseline.members[index].sample;
      if (trial_.after[index].clean() && input.harness == trial_.harness)
        silenced.push_back(input.bytes);
    }
    for (const auto& entry : comparison.mended) mended.push_back(entry.first);
    Inputs start = comparison.station.corpus;
    for (const Inputs& part : {silenced, mended, comparison.parents_near_patch})
      for (std::string& input : spread(part, kStartingInputs)) start.push_back(std::move(input));
    return start;
  }

  Trial& trial_;
  std::set<std::pair<std::string, std::string>> judged_;
  std::optional<Tier> refusal_;
  FuzzResult result_;
};

}  // namespace

Tier reattack(Trial& trial, const std::vector<Sample>& attacks) {
  std::vector<Sample> given = attacks;
  const std::vector<Harness>& harnesses = trial.patched.harnesses();
  for (Sample& input : given)
    if (std::ranges::count(harnesses, input.harness, &Harness::name) == 0)
      input.harness = trial.harness;

  Attack attack(trial);
  if (attack.judge(given) && attack.judge_suspects()) {
    const Inputs found = attack.fuzz();
    if (attack.judge({})) trial.comparison->add(found);
    attack.judge_suspects();
  }
  return attack.tier();
}

}  // namespace crs
