// The behaviour tier: inputs that ran cleanly without the patch must do what they did.
#include <fmt/format.h>

#include <crs/toolkit/text.hpp>

#include "ladder/judgement.hpp"
#include "ladder/trial.hpp"

namespace crs {
namespace {

constexpr int kGenerations = 3;
// For each generation.
constexpr size_t kMutantsOfValid = 1600;
constexpr size_t kMutantsOfCrashing = 500;
constexpr size_t kNeighbours = 400;

constexpr int kFocusMargin = 6;
constexpr size_t kOtherHarnesses = 3;
constexpr size_t kExamples = 3;

void add_known_inputs(Comparison& comparison) {
  const Station& station = comparison.station;
  for (const Inputs* inputs : {&station.seeds, &station.refusals, &station.corpus})
    comparison.add(*inputs);
}

/// Varies valid inputs near the patch, to find one that it turns away, and crashing inputs, to
/// find the valid ones just short of them.
void add_generation(Trial& trial, Mutator& mutator, int generation) {
  Comparison& comparison = *trial.comparison;
  const Baseline& baseline = trial.baseline;
  const Inputs& donors = comparison.station.corpus;
  const size_t share = baseline.scaled(kMutantsOfValid) / 4;
  Inputs crashing = trial.own_inputs;
  for (const auto& entry : comparison.mended) crashing.push_back(entry.first);
  sort_by_size(crashing);
  const Inputs& near = comparison.parents_near_patch;

  comparison.add(mutator.mutants(comparison.station.seeds, donors, share));
  comparison.add(mutator.mutants(near.empty() ? comparison.parents : near, donors, 3 * share));
  comparison.add(mutator.mutants(generation == 0 ? trial.own_inputs : crashing, donors,
                                 baseline.scaled(kMutantsOfCrashing)));

  const std::string& start = generation == 0   ? trial.own_inputs.front()
                             : generation == 1 ? crashing.front()
                                               : crashing[crashing.size() / 4];
  comparison.add(neighbours(start, baseline.scaled(kNeighbours)));
}

void record(Trial& trial, Tier& tier, Station& station, const Inputs& inputs) {
  json::array examples;
  trial.climb.changed.clear();
  for (const std::string& input : inputs) {
    trial.climb.changed.push_back({station.harness(), input});
    station.refusals.push_back(input);
    if (examples.size() < kExamples) examples.emplace_back(example_of(trial.climb.changed.back()));
  }
  if (!examples.empty()) tier.evidence["examples"] = std::move(examples);
}

Tier counts_of(Comparison& comparison) {
  const auto count = [&](Change change) { return comparison.changes[change].size(); };
  return {{},
          TierState::passed,
          {},
          {{"harness", comparison.station.harness()},
           {"compared", comparison.compared},
           {"compared_near_patch", comparison.compared_near_patch},
           {"accepted", comparison.accepted},
           {"now_rejected", count(Change::rejected)},
           {"now_accepted", count(Change::accepted)},
           {"other_result", count(Change::other_result)},
           {"other_error", count(Change::other_error)},
           {"no_longer_crash", comparison.mended.size()},
           {"signal", comparison.is_blind() ? "results and paths" : "results"}}};
}

Tier judge(Trial& trial, Comparison& comparison) {
  Tier tier = counts_of(comparison);
  Inputs excused;
  std::optional<Objection> objection = object_to_changes(trial, comparison, excused);
  if (!objection) objection = object_to_mended(trial, comparison);
  record(trial, tier, comparison.station, objection ? objection->inputs : excused);
  if (objection) {
    tier.state = TierState::failed;
    tier.summary = objection->reason;
    return tier;
  }
  tier.summary =
      fmt::format("{} inputs that ran cleanly were compared, {} of them near the patch. ",
                  comparison.compared, comparison.compared_near_patch);
  if (excused.empty())
    tier.summary += "Those that were accepted give the same results.";
  else
    tier.summary += fmt::format(
        "{} that were accepted are now rejected. They are taken to be malformed, as a small "
        "correction gives the same result: look at the examples.",
        comparison.changes[Change::rejected].size());
  if (const size_t count = comparison.changes[Change::accepted].size(); count > 0)
    tier.summary += fmt::format(
        " {} that were rejected now reach the code of another bug, which accepts them.", count);
  return tier;
}

/// The patched code may serve other harnesses too. They get the inputs that they have.
std::optional<Tier> judge_other_harnesses(Trial& trial) {
  size_t judged = 0;
  for (const Harness& harness : trial.patched.harnesses()) {
    if (harness.name == trial.harness || judged++ >= kOtherHarnesses) continue;
    Comparison comparison(trial.baseline.station(harness.name), trial.edit, trial.patched);
    add_known_inputs(comparison);
    const std::vector<Sample> excused = trial.climb.changed;
    if (Tier tier = judge(trial, comparison); tier.state == TierState::failed) return tier;
    trial.climb.changed.insert(trial.climb.changed.end(), excused.begin(), excused.end());
    for (const auto& [kind, inputs] : comparison.suspects)
      for (const std::string& input : inputs) trial.suspects.push_back({harness.name, input});
  }
  return std::nullopt;
}

}  // namespace

Tier judge_behaviour(Trial& trial) {
  Comparison& comparison = *trial.comparison;
  if (!comparison.watcher->is_watched())
    return {{}, TierState::not_checked, "The harness could not be rebuilt to record its results."};
  Tier tier = judge(trial, comparison);
  if (tier.state == TierState::failed) return tier;

  std::string gap;
  if (const std::vector<std::string> places = comparison.unreached(); !places.empty())
    gap = "No clean input runs the change at " + join(places, ", ") + ". ";
  if (comparison.accepted == 0) gap = "No input was found that the library accepts. ";
  if (!comparison.changes[Change::other_result].empty())
    gap = "Some results differ from run to run, and could not be compared. ";
  if (!gap.empty()) tier.state = TierState::not_checked;
  tier.summary = gap + tier.summary;
  return tier;
}

Tier compare_behaviour(Trial& trial) {
  Station& station = trial.baseline.station(trial.harness);
  trial.comparison = std::make_unique<Comparison>(station, trial.edit, trial.patched);
  Comparison& comparison = *trial.comparison;
  station.grow(trial.edit.old_ranges(kFocusMargin));
  add_known_inputs(comparison);
  comparison.add(spread(trial.own_inputs, kNeighbours));

  Mutator mutator(trial.baseline.random_seed);
  const auto is_lost = [&] {
    return !comparison.confirmed(Change::other_result, comparison.changes[Change::other_result])
                .empty();
  };
  for (int generation = 0; generation < kGenerations && !is_lost(); ++generation)
    add_generation(trial, mutator, generation);

  Tier tier = judge_behaviour(trial);
  return tier.state == TierState::failed ? tier : judge_other_harnesses(trial).value_or(tier);
}

}  // namespace crs
