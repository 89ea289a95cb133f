#include "crashes/confirm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <crs/toolkit/parallel.hpp>
#include <map>
#include <utility>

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

/// The fork servers of one build. Starting one costs as much as shrinking an input.
class Servers {
 public:
  explicit Servers(const Build& build) : build_(build) {}

  /// Valid until another harness is asked for.
  Replayer& replayer(const std::string& harness, double most_seconds) {
    if (std::exchange(harness_, harness) != harness) replayers_.clear();
    ReplayOptions options = replay_options(build_, harness);
    options.seconds = std::min(options.seconds, most_seconds);
    return replayers_.try_emplace(options.seconds, build_, harness, options).first->second;
  }

 private:
  const Build& build_;
  std::string harness_;
  std::map<double, Replayer> replayers_;
};

/// Says which candidates crash on one build exactly as the original does.
class Oracle {
 public:
  Oracle(Servers& servers, const Crash& crash, bool must_fork) : must_fork_(must_fork) {
    // Where a parser loops on a truncated input, most candidates take as long as they are allowed.
    for (const double seconds : {0.05, 1.0}) {
      replayer_ = &servers.replayer(crash.harness, seconds);
      const Replay replay = replay_all({crash.input.read()}).front();
      expected_ = signature(replay);
      if (!replay.report.is_exhaustion()) break;
    }
  }

  bool saw_crash() const { return !expected_.empty(); }

  std::vector<bool> matches(const Inputs& inputs) {
    std::vector<bool> result;
    for (const Replay& replay : replay_all(inputs))
      result.push_back(signature(replay) == expected_);
    return result;
  }

 private:
  std::vector<Replay> replay_all(const Inputs& inputs) {
    return must_fork_ ? replayer_->run_all(inputs) : replayer_->screen(inputs);
  }

  static std::string signature(const Replay& replay) {
    return replay.crashed() ? signature_of(replay.report) : "";
  }

  Replayer* replayer_ = nullptr;
  bool must_fork_;
  std::string expected_;
};

/// The shortest input found for which every oracle answers as it does for the original.
std::string shrink(const Crash& crash, const std::vector<Oracle*>& oracles, size_t budget) {
  const auto deadline = std::chrono::steady_clock::now() + max_minimising;
  const auto first_failing = [&](const Inputs& candidates) {
    if (std::chrono::steady_clock::now() > deadline) return candidates.size();
    std::vector<bool> all(candidates.size(), true);
    for (Oracle* oracle : oracles) {
      const std::vector<bool> matches = oracle->matches(candidates);
      for (size_t i = 0; i < all.size(); ++i) all[i] = all[i] && matches[i];
    }
    return static_cast<size_t>(std::find(all.begin(), all.end(), true) - all.begin());
  };
  return minimise(std::string(crash.input.read()), budget, first_failing);
}

/// The smallest input for a limit, as of the stack, would only just reach it. A library's leak
/// could shrink to one of the harness's.
bool can_shrink(const Crash& crash, const Build& build) {
  return crash.input.size() > 1 && !crash.symptom.is_exhaustion() &&
         crash.symptom.kind != "stack-overflow" && !needs_proof_of_loss(build, crash) &&
         build.task().option("minimise") != "0";
}

/// Confirms one group after another, for one thread.
class Confirmer {
 public:
  Confirmer(const Build& build, const std::optional<Build>& unoptimised)
      : build_(build), real_(build) {
    if (unoptimised) plain_.emplace(*unoptimised);
  }

  Confirmation confirm(const Group& group) {
    // Only an input that has had the whole timeout can stand for a loop.
    const auto timed = std::ranges::find(group, false, &Crash::was_cut_short);
    if (timed != group.end() && is_busy_hang((*timed)->symptom)) return {*timed, (*timed)->symptom};
    Confirmation result;
    for (size_t i = 0; i < std::min(group.size(), max_examples) && result.crashed == 0; ++i) {
      const Crash& crash = *group[i];
      Replayer replayer(build_, crash.harness, replay_options(build_, crash.harness));
      if (auto smaller = smaller_input(crash)) {
        result = measure(crash, *smaller, replayer);
        result.minimised = std::move(*smaller);
        if (result.same_fault == result.runs) break;
      }
      result = measure(crash, crash.input.read(), replayer);
    }
    return result;
  }

 private:
  std::optional<std::string> smaller_input(const Crash& crash) {
    if (!can_shrink(crash, build_)) return std::nullopt;
    const Task& task = build_.task();
    const bool is_leak = crash.symptom.kind == "memory-leak";
    const bool must_fork = is_leak || task.option("isolate") == "true";
    const size_t budget =
        integer_at(options_of(task), "minimise") / (is_leak ? cost_of_a_leak_check : 1);
    Oracle real(real_, crash, must_fork);
    if (!real.saw_crash()) return std::nullopt;
    std::string smaller = shrink(crash, {&real}, budget);
    // Two faults may have one symptom, and shrinking must not slip from one to the other.
    if (smaller.size() < crash.input.size() && plain_ && may_have_moved(crash.symptom)) {
      Oracle plain(*plain_, crash, must_fork);
      if (!plain.matches({smaller}).front()) smaller = shrink(crash, {&real, &plain}, budget);
    }
    return smaller.size() < crash.input.size() ? std::optional(smaller) : std::nullopt;
  }

  const Build& build_;
  Servers real_;
  std::optional<Servers> plain_;
};

}  // namespace

std::vector<Confirmation> confirm(const std::vector<Group>& groups, const Build& build,
                                  const std::optional<Build>& unoptimised) {
  std::vector<Confirmation> confirmations(groups.size());
  std::atomic<size_t> next = 0;
  const unsigned cores = build.task().cores();
  parallel_for(cores, cores, [&](size_t) {
    Confirmer confirmer(build, unoptimised);
    for (size_t i = next++; i < groups.size(); i = next++)
      confirmations[i] = confirmer.confirm(groups[i]);
  });
  return confirmations;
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
