#include "crashes/confirm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "crashes/leaks.hpp"
#include "crashes/minimise.hpp"
#include "crashes/screening.hpp"

namespace crs::triage {
namespace {

constexpr int usual_runs = 3;
constexpr int flaky_runs = 20;
constexpr size_t max_examples = 3;
/// For a slow harness. An ordinary one spends its budget of runs long before.
constexpr auto max_minimising = std::chrono::seconds(10);
/// A check for leaks takes as long as hundreds of screened runs.
constexpr int64_t cost_of_a_leak_check = 20;

using Inputs = std::vector<std::string_view>;

Confirmation measure(const Crash& crash, std::string_view input, Replayer& replayer) {
  Confirmation result{&crash, crash.symptom};
  const int enough = crash.symptom.is_exhaustion() ? 1 : usual_runs;
  while (result.runs < (result.is_flaky() && enough > 1 ? flaky_runs : enough)) {
    Replay replay = replayer.run_fresh(input);
    ++result.runs;
    if (!replay.crashed()) continue;
    const bool is_same = same_fault(replay.report, crash.symptom);
    if (++result.crashed == 1 || is_same) result.report = std::move(replay.report);
    result.same_fault += is_same;
  }
  return result;
}

/// Says which candidates crash on one build exactly as the original does.
class Oracle {
 public:
  Oracle(const Build& build, const Crash& crash)
      : must_fork_(crash.symptom.kind == "memory-leak" ||
                   build.task().option("isolate") == "true") {
    // Where a parser loops on a truncated input, most candidates take as long as they are allowed.
    ReplayOptions options = replay_options(build, crash.harness);
    const double most = options.seconds;
    for (const double seconds : {0.05, 1.0}) {
      options.seconds = std::min(most, seconds);
      const Replay replay =
          replayer_.emplace(build, crash.harness, options).run(crash.input.read());
      expected_ = signature(replay);
      if (!replay.report.is_exhaustion()) break;
    }
  }

  std::vector<bool> matches(const Inputs& inputs) {
    std::vector<bool> result;
    for (const Replay& replay : must_fork_ ? replayer_->run_all(inputs) : replayer_->screen(inputs))
      result.push_back(signature(replay) == expected_);
    return result;
  }

  bool matches_alone(std::string_view input) {
    return signature(replayer_->run(input)) == expected_;
  }

 private:
  static std::string signature(const Replay& replay) {
    return replay.crashed() ? signature_of(replay.report) : "";
  }

  std::optional<Replayer> replayer_;
  bool must_fork_;
  std::string expected_;
};

std::string smaller_input(const Crash& crash, const Build& build,
                          const std::optional<Build>& unoptimised) {
  const auto deadline = std::chrono::steady_clock::now() + max_minimising;
  Oracle real(build, crash);
  // Two faults may have one symptom, and shrinking must not slip from one to the other.
  std::optional<Oracle> plain;
  if (unoptimised && may_have_moved(crash.symptom)) plain.emplace(*unoptimised, crash);
  const auto first_failing = [&](const Inputs& candidates) {
    if (std::chrono::steady_clock::now() > deadline) return candidates.size();
    const std::vector<bool> matches = real.matches(candidates);
    size_t i = 0;
    while (i < matches.size() && !(matches[i] && (!plain || plain->matches_alone(candidates[i]))))
      ++i;
    return i;
  };
  const int64_t cost = crash.symptom.kind == "memory-leak" ? cost_of_a_leak_check : 1;
  return minimise(std::string(crash.input.read()),
                  integer_at(options_of(build.task()), "minimise") / cost, first_failing);
}

/// The smallest input for a limit, as of the stack, would only just reach it. A library's leak
/// could shrink to one of the harness's.
bool can_shrink(const Confirmation& confirmation, const Build& build) {
  const Crash& crash = *confirmation.example;
  return confirmation.same_fault == confirmation.runs && crash.input.size() > 1 &&
         !crash.symptom.is_exhaustion() && crash.symptom.kind != "stack-overflow" &&
         !needs_proof_of_loss(build, crash) && build.task().option("minimise") != "0";
}

}  // namespace

Confirmation confirm(const Group& group, const Build& build,
                     const std::optional<Build>& unoptimised) {
  // Only an input that has had the whole timeout can stand for a loop.
  const auto timed = std::ranges::find(group, false, &Crash::was_cut_short);
  if (timed != group.end() && is_busy_hang((*timed)->symptom)) return {*timed, (*timed)->symptom};
  Confirmation result;
  for (size_t i = 0; i < std::min(group.size(), max_examples) && result.crashed == 0; ++i) {
    const Crash& crash = *group[i];
    Replayer replayer(build, crash.harness, replay_options(build, crash.harness));
    result = measure(crash, crash.input.read(), replayer);
    if (!can_shrink(result, build)) continue;
    std::string smaller = smaller_input(crash, build, unoptimised);
    if (smaller.size() == crash.input.size()) continue;
    Confirmation again = measure(crash, smaller, replayer);
    if (again.same_fault < again.runs) continue;
    result = std::move(again);
    result.minimised = std::move(smaller);
  }
  return result;
}

json::object grade(const Confirmation& confirmation) {
  const auto& [example, report, minimised, runs, crashed, same] = confirmation;
  const std::array<bool, 5> met = {example->input.size() > 0, runs > 0 && 3 * crashed >= 2 * runs,
                                   !report.is_exhaustion(), report.site() != nullptr,
                                   crashed > 0 && same == crashed};
  json::object criteria;
  for (size_t i = 0; i < met.size(); ++i) criteria[fmt::format("criterion_{}", i + 1)] = met[i];
  const std::string evidence =
      is_busy_hang(report) ? "It used up its CPU time when replayed, and was not tried again"
      : runs == 0
          ? "It crashed when replayed, but the run was stopped before fresh processes were tried"
          : fmt::format("It crashed in {} of {} fresh sandboxes, {} times with the same fault",
                        crashed, runs, same);
  // An empty input is a fair one, so the first criterion is scored but not required.
  return {{"passed", met[1] && met[2] && met[3] && met[4]},
          {"score", static_cast<double>(std::ranges::count(met, true)) / met.size()},
          {"criteria", criteria},
          {"evidence", evidence + ": " + describe(report) + "."}};
}

}  // namespace crs::triage
