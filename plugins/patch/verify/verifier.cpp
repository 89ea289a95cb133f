// Takes a patch up the ladder: has each stage observed, asks the rules, and stops at a refusal.
#include "verify/verifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <crs/toolkit/text.hpp>
#include <future>

#include "verify/observe/observer.hpp"
#include "verify/rules/rules.hpp"
#include "verify/tiers.hpp"

namespace crs::verify {
namespace {

constexpr size_t kLogBytes = 6000;
/// Objections that may come to nothing when repeated, before the rest are taken for doubts.
constexpr int kMostRepeats = 60;
/// Inputs that may seem to hang or leak in one way and not do so, before that way is dropped.
constexpr int kMostFalseAlarms = 4;

Objection does_not_build(const BuildError& error, const char* subject = "It") {
  Objection objection =
      refusal(TierName::build, fmt::format("{} does not build: {}", subject, error.what()));
  objection.log = tail(error.log, kLogBytes);
  return objection;
}

/// The scope tier. Sets `change` if the diff applies.
Objections check_scope(const Request& request, const FileReader& read, const Build* build,
                       std::optional<Change>& change) {
  try {
    change.emplace(request.diff, read, build);
  } catch (const Error& error) {
    return {refusal(TierName::scope, fmt::format("It cannot be applied: {}.", error.what()))};
  }
  return judge_scope(change->facts(), request.is_proposal);
}

/// Only the project's own build can tell these from slow code, large frames and caches.
bool needs_real_build(const CrashReport& crash) {
  return crash.is_exhaustion() || crash.kind == "stack-overflow" || crash.kind == "memory-leak";
}

class Climb {
 public:
  Climb(Baseline& baseline, const Request& request, unsigned random_seed)
      : baseline_(&baseline), request_(request), random_seed_(random_seed) {}

  Verdict run() {
    using enum TierName;
    if (stage(scope, &Climb::check_diff) && stage(build, &Climb::check_build) &&
        stage(reproduce, &Climb::check_known_inputs)) {
      const bool goes_on = has_spare_core() || stage(regress, &Climb::check_tests);
      if (goes_on && stage(behaviour, &Climb::steer)) stage(reattack, &Climb::attack);
      if (has_spare_core()) stage(regress, &Climb::check_tests);
    }
    std::ranges::sort(objections_, {},
                      [](const Objection& one) { return std::pair(one.tier, one.reason); });
    Verdict verdict = verdict_from(change_ ? &*change_ : nullptr,
                                   observer_ ? &observer_->seen : nullptr, objections_, seconds_);
    if (main_) {
      const Observations& seen = observer_->seen;
      verdict.fault = seen.known[*main_].before;
      if (verdict.passed()) verdict.credit = credit_for(seen, *main_);
      if (verdict.credit.findings.empty() && !seen.known[*main_].finding.empty())
        verdict.credit.findings = {seen.known[*main_].finding};
    }
    if (verdict.counterexample) baseline_->counterexamples.push_back(verdict.counterexample->input);
    return verdict;
  }

 private:
  /// Whether to go on.
  bool stage(TierName tier, Objections (Climb::*check)()) {
    const auto start = std::chrono::steady_clock::now();
    append(objections_, (this->*check)());
    seconds_[tier] =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return std::ranges::none_of(objections_, &Objection::refuses);
  }

  bool has_spare_core() const { return baseline_->task.cores() > 1; }

  Objections check_diff() {
    const Build& build = baseline_->build;
    return check_scope(
        request_, [&](const std::string& path) { return build.read(path); }, &build, change_);
  }

  Objections check_build() {
    try {
      if (change_->is_already_applied)
        baseline_ =
            &reverted_.emplace(baseline_->task, baseline_->build.rebuild(change_->undo), false);
      observer_.emplace(*baseline_, *change_, random_seed_);
    } catch (const BuildError& error) {
      return {does_not_build(error, change_->is_already_applied && !reverted_
                                        ? "It is already applied, and the code without it"
                                        : "It")};
    }
    observer_->analyse();
    Objections objections = judge_scope(observer_->seen.change, request_.is_proposal);
    append(objections, judge_diagnostics(observer_->seen.change));
    // Inputs are replayed in any case, so that the verdict is filed under its bug.
    observer_->replay_known_inputs(request_.bug);
    if (!observer_->seen.known.empty()) aim();
    return objections;
  }

  void aim() {
    main_ = main_input(observer_->seen.known, observer_->seen.change);
    observer_->aim_at(*main_);
  }

  Objections check_known_inputs() {
    const Observations& seen = observer_->seen;
    if (!main_)
      return {refusal(TierName::reproduce,
                      "No input crashes the unpatched code, so nothing shows a fix. Give one with "
                      "--input pov=FILE.")};
    const bool changes_any = std::ranges::any_of(seen.known, [](const KnownInput& input) {
      return !input.after.crashed() || !is_alike(input.before, input.after.report);
    });
    if (changes_any && has_spare_core())
      tests_ = std::async(std::launch::async, [this] { return observer_->run_tests(); });
    if (changes_any) {
      observer_->instrument(seen.known[*main_].sample.harness);
      aim();
    }
    Objections objections = judge_known_inputs(seen);
    // Its doubts come up again with the studies.
    std::erase_if(objections, [](const Objection& one) { return !one.refuses(); });
    if (objections.empty() && request_.is_proposal) return judge_remaining_overruns(seen);
    return objections;
  }

  Objections check_tests() {
    observer_->seen.tests = tests_.valid() ? tests_.get() : observer_->run_tests();
    Objections objections = judge_tests(observer_->seen.tests);
    try {
      for (const KnownInput& input : observer_->try_own_harnesses()) {
        objections.push_back(refusal(TierName::regress,
                                     "With its own version of the harness, a known "
                                     "input crashes: " +
                                         describe(input.after.report) + "."));
        objections.back().input = input.sample;
        break;
      }
    } catch (const BuildError& error) {
      objections.push_back(does_not_build(error, "Its own version of the harness"));
      objections.back().tier = TierName::regress;
    }
    return objections;
  }

  Objections steer() {
    observer_->explore(request_.attacks);
    Objections objections = confirmed(Rules::certain);
    std::erase_if(objections, [](const Objection& one) { return !one.refuses(); });
    return objections;
  }

  Objections attack() {
    observer_->reattack();
    return confirmed(request_.is_combination ? Rules::of_crashes : Rules::all);
  }

  /// Inputs share a process, and one may have had a hand in another's run. So the pair behind each
  /// objection is run again alone, and the rules are asked anew. One refusal is enough.
  Objections confirmed(Rules rules) {
    for (int repeats = 0;; ++repeats) {
      Objections objections = judge_studies(observer_->seen, rules);
      std::ranges::sort(objections, {}, [](const Objection& one) {
        return std::tuple(!one.refuses(), !one.crash, one.tier, one.pair, one.reason);
      });
      if (!objections.empty() && objections[0].refuses()) objections.resize(1);
      if (rules == Rules::certain)
        std::erase_if(objections, [](const Objection& one) { return !one.refuses(); });
      if (repeats == kMostRepeats) {
        for (Objection& one : objections) one.weight = Objection::Weight::doubt;
        return objections;
      }
      bool stand = true;
      for (Objection& one : objections) stand = stands(one) && stand;
      if (stand) return objections;
    }
  }

  bool stands(Objection& objection) {
    if (!objection.pair) return true;
    Study& study = observer_->seen.studies[objection.pair->first];
    Pair& pair = study.pairs[objection.pair->second];
    if (!pair.ran_alone) {
      observer_->run_alone(objection.pair->first, objection.pair->second);
      return false;
    }
    if (!objection.crash) return true;
    const CrashReport& crash = study.catalog.crashes[*objection.crash].report;
    const auto [entry, is_new] = replays_.try_emplace(*objection.pair);
    if (is_new) entry->second = observer_->replay({study.harness, pair.input});
    const Replay& replay = entry->second;
    if (needs_real_build(crash) && (!replay.crashed() || replay.report.kind != crash.kind)) {
      pair.is_dismissed = true;
      if (++false_alarms_[{objection.pair->first, *objection.crash}] >= kMostFalseAlarms)
        study.dismissed_crashes.insert(*objection.crash);
      return false;
    }
    if (replay.crashed())
      objection.log = head(replay.report.text, kLogBytes);
    else
      objection.flags = {"-O0"};
    return true;
  }

  Baseline* baseline_;
  const Request& request_;
  unsigned random_seed_;
  std::optional<Change> change_;
  std::optional<Baseline> reverted_;
  std::optional<Observer> observer_;
  std::optional<size_t> main_;
  Objections objections_;
  std::future<TestRuns> tests_;
  StageSeconds seconds_;
  std::map<std::pair<size_t, size_t>, Replay> replays_;
  std::map<std::pair<size_t, Id>, int> false_alarms_;
};

}  // namespace

Verifier::Verifier(const Task& task, const Build& build, unsigned random_seed)
    : Verifier(std::make_unique<Baseline>(task, build, true), random_seed) {}
Verifier::Verifier(std::unique_ptr<Baseline> baseline, unsigned random_seed)
    : baseline_(std::move(baseline)), random_seed_(random_seed) {}
Verifier::Verifier(Verifier&&) noexcept = default;
Verifier::~Verifier() = default;

Verifier Verifier::on_top(const Task& task, const Build& patched, unsigned random_seed) {
  return {std::make_unique<Baseline>(task, patched, false), random_seed};
}

std::vector<Input> Verifier::inputs() {
  return {all("triage/1"), all("corpus/1").optional(), all("pov/1").optional(),
          all(kProbeBuildType).optional()};
}

Verdict Verifier::judge(const Request& request) {
  return Climb(*baseline_, request, random_seed_).run();
}

Build with_diff(const Build& build, std::string_view diff) {
  const FileReader read = [&](const std::string& path) { return build.read(path); };
  return build.rebuild({.changes = apply_diff(parse_diff(diff), read)});
}

Verdict look_over(const Request& request, const FileReader& read, const Build* build) {
  std::optional<Change> change;
  Objections objections = check_scope(request, read, build, change);
  StageSeconds seconds = {{TierName::scope, 0}};
  if (objections.empty() && build) {
    seconds[TierName::build] = 0;
    try {
      build->rebuild(change->fix);
    } catch (const BuildError& error) {
      objections.push_back(does_not_build(error));
    }
  }
  return verdict_from(change ? &*change : nullptr, nullptr, objections, seconds);
}

}  // namespace crs::verify
