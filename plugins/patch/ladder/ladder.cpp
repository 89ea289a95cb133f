#include "ladder/ladder.hpp"

#include <fmt/format.h>

#include <chrono>
#include <crs/toolkit/text.hpp>
#include <functional>

#include "ladder/comparison.hpp"
#include "ladder/trial.hpp"

namespace crs {
namespace {

constexpr size_t kLogBytes = 4000;
constexpr size_t kBehaviour = 4;

/// Records the tiers of one climb, and runs none after a failure.
class Rungs {
 public:
  explicit Rungs(Climb& climb) : climb_(climb) {}

  void step(const char* name, const std::function<Tier()>& check) {
    Tier tier{{}, TierState::not_checked, "An earlier tier failed."};
    if (!climb_.failure()) {
      const auto start = std::chrono::steady_clock::now();
      try {
        tier = check();
      } catch (const BuildError& error) {
        tier = {{},
                TierState::failed,
                fmt::format("It does not build: {}", error.what()),
                {{"log", tail(error.log, kLogBytes)}}};
      }
      tier.seconds =
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    tier.name = name;
    climb_.tiers.push_back(std::move(tier));
  }

 private:
  Climb& climb_;
};

/// A patch that fails before any input is run is taken to be for the crash nearest to it.
void guess_finding(const Baseline& baseline, const Edit& edit, const std::set<size_t>& meant,
                   Climb& climb) {
  int nearest = kNearLines + 1;
  for (size_t index = 0; index < baseline.members.size(); ++index) {
    const Member& member = baseline.members[index];
    const Frame* site = baseline.crashes[member.crash].site();
    const int distance = meant.contains(index) ? -1
                         : site                ? edit.distance_to(site->file, site->line)
                                               : nearest;
    if (distance >= nearest || member.finding.empty()) continue;
    nearest = distance;
    climb.findings = {member.finding};
  }
}

/// The re-attack's corpus is compared too, and may show what the behaviour tier missed.
void revisit_behaviour(Trial& trial) {
  Tier& tier = trial.climb.tiers[kBehaviour];
  Tier again = judge_behaviour(trial);
  again.name = tier.name;
  again.seconds = tier.seconds;
  tier = std::move(again);
}

size_t change_count(const Comparison& comparison) {
  size_t count = 0;
  for (const auto& [change, inputs] : comparison.changes)
    if (change != Change::other_error) count += inputs.size();
  return count;
}

}  // namespace

bool Climb::kept_behaviour() const { return tiers[kBehaviour].state == TierState::passed; }

struct Ladder::State : Baseline {
  using Baseline::Baseline;
};

Ladder::Ladder(const Task& task, const Build& build, unsigned random_seed)
    : state_(std::make_unique<State>(task, build, random_seed)) {}
Ladder::Ladder(Ladder&&) noexcept = default;
Ladder::~Ladder() = default;

std::vector<Input> Ladder::inputs() { return {all("triage/1"), all("corpus/1").optional()}; }

Climb Ladder::climb(std::string_view diff, const std::vector<Sample>& bug,
                    const std::vector<Sample>& attacks) {
  Baseline& baseline = *state_;
  const Build& build = baseline.build;
  const std::set<size_t> meant = baseline.enrol(bug);
  Climb climb;
  Rungs rungs(climb);
  std::optional<Edit> edit;
  std::optional<Trial> trial;

  rungs.step("scope", [&] {
    return check_scope(
        diff, [&](const std::string& path) { return build.read(path); }, &build, edit);
  });
  if (edit) {
    climb.diff = edit->diff;
    climb.changed_lines = edit->line_count();
    guess_finding(baseline, *edit, meant, climb);
  }
  rungs.step("build", [&] {
    trial.emplace(baseline, *edit, climb);
    return Tier{{}, TierState::passed, "It builds."};
  });
  rungs.step("reproduce", [&] { return reproduce(*trial, meant); });
  rungs.step("regress", [&] { return regress(*trial); });
  rungs.step("behaviour", [&] { return compare_behaviour(*trial); });
  rungs.step("re-attack", [&] {
    const size_t changes = change_count(*trial->comparison);
    Tier tier = reattack(*trial, attacks);
    const bool has_news = change_count(*trial->comparison) > changes ||
                          climb.tiers[kBehaviour].state == TierState::not_checked;
    if (has_news && tier.state != TierState::failed) revisit_behaviour(*trial);
    return tier;
  });
  if (climb.passed()) credit(*trial);
  return climb;
}

}  // namespace crs
