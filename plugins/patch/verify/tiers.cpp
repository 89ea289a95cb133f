#include "verify/tiers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "verify/observe/probe.hpp"
#include "verify/rules/rules.hpp"

namespace crs::verify {
namespace {

constexpr size_t kEvidenceLogBytes = 4000;
constexpr size_t kExamples = 3;

void describe_scope(const Change& change, Tier& tier) {
  const ChangeFacts facts = change.facts();
  for (const ChangeFacts::File& file : facts.files) tier.lists["files"].push_back(file.path);
  tier.summary =
      change.is_already_applied
          ? "The target has this fix already, so it was judged against the code without it."
          : "It applies.";
  if (!is_empty(change.own_tests) || !is_empty(change.own_harnesses))
    tier.summary += " It is judged with the original tests and harnesses, and then with its own.";
  for (const std::string& part : facts.skipped) tier.summary += " " + part;
}

void describe_reproduce(const Observations& seen, Tier& tier) {
  size_t inputs = 0, clean = 0;
  for (const KnownInput& input : seen.known) {
    if (seen.own.empty() || kinship(seen, input.before) != Kinship::same) continue;
    ++inputs;
    clean += input.after.clean();
  }
  tier.counts = {
      {"inputs", inputs}, {"clean", clean}, {"known_inputs_replayed", seen.known.size()}};
  tier.summary = fmt::format("{} of the bug's {} inputs now run cleanly.{}", clean, inputs,
                             clean < inputs ? " The rest go on to a different fault." : "");
}

void describe_regress(const TestRuns& tests, Tier& tier) {
  if (tests.command.empty() || !tests.after) {
    tier.state = TierState::not_checked;
    tier.summary = "The target has no tests.";
    return;
  }
  tier.texts = {{"command", tests.command}, {"log", tail(tests.after->log, kEvidenceLogBytes)}};
  if (!tests.after->passed) tier.state = TierState::not_checked;
  if (tests.after->passed)
    tier.summary = tests.with_own_tests ? "The target's tests pass, and so do the diff's own."
                                        : "The target's tests pass.";
}

void describe_behaviour(const Observations& seen, Tier& tier) {
  const StudyView view(seen, 0);
  const auto count = [&](auto fits) { return view.where(fits).size(); };
  const auto is_compared = [](const Pair& pair) {
    return pair.before.returned() && pair.after.returned();
  };
  const PairList changed = changed_inputs(view);
  const auto count_changed = [&](auto fits) {
    return static_cast<size_t>(
        std::ranges::count_if(changed, [&](size_t index) { return fits(view[index]); }));
  };
  tier.counts = {
      {"compared", count(is_compared)},
      {"compared_near_patch", count([&](const Pair& pair) {
         return is_compared(pair) && view.study.runs_change(pair.after);
       })},
      {"accepted", count([](const Pair& pair) { return pair.before.accepted(); })},
      {"now_rejected", count_changed([](const Pair& pair) { return pair.after.is_rejected; })},
      {"now_accepted", count_changed([](const Pair& pair) { return pair.before.is_rejected; })},
      {"other_result", count_changed([](const Pair& pair) {
         return pair.before.accepted() && pair.after.accepted();
       })},
      {"other_error", count([](const Pair& pair) {
         return pair.before.is_rejected && pair.after.is_rejected &&
                pair.before.result != pair.after.result;
       })},
      {"undefined_before", count([&](const Pair& pair) {
         return is_compared(pair) && pair.before.differs_from(pair.after) && pair.before_other &&
                !view.is_harmless(pair);
       })},
      {"no_longer_crash", silenced_inputs(view).size()}};
  tier.texts = {{"harness", view.study.harness},
                {"signal", view.is_blind() ? "results and paths" : "results"}};
  tier.summary =
      fmt::format("{} inputs that ran cleanly were compared, {} of them on the patch's lines. ",
                  tier.counts["compared"], tier.counts["compared_near_patch"]);
  tier.summary +=
      changed.empty()
          ? "Those that were accepted, and whose behaviour was defined, give the same results."
          : fmt::format("{} that did no harm get another result: see the examples.",
                        changed.size());
  for (size_t index = 0; index < std::min(changed.size(), kExamples); ++index)
    tier.examples.push_back({view.study.harness, view[changed[index]].input});
}

void describe_reattack(const Observations& seen, Tier& tier) {
  const size_t steered = seen.studies.empty() ? 0 : seen.studies[0].executions;
  const size_t fuzzed = seen.fuzzing ? seen.fuzzing->executions : 0;
  tier.counts = {{"executions", steered + fuzzed}, {"steered", steered}};
  std::set<std::string> others;
  size_t crashes = 0;
  for (const Study& study : seen.studies) {
    std::set<Id> ids;
    for (const Pair& pair : study.pairs)
      if (pair.after.crashed() && ++crashes) ids.insert(pair.after.crash);
    // Nothing has shown that one of these is more than a slow input.
    for (const Id id : ids)
      if (const CrashReport& crash = study.catalog.crashes[id].report; !crash.is_exhaustion())
        others.insert(describe(crash));
  }
  tier.counts["crashes_replayed"] = crashes;
  tier.lists["other_bugs"] = {others.begin(), others.end()};
  tier.summary = fmt::format(
      "{} executions, {} of them steered at the patch's boundaries, found no variant of the bug, "
      "and no "
      "crash, leak or hang that the patch causes.",
      steered + fuzzed, steered);
}

void describe_tier(const Change& change, const Observations* seen, Tier& tier) {
  tier.state = TierState::passed;
  if (tier.name == TierName::scope) return describe_scope(change, tier);
  if (tier.name == TierName::build) {
    tier.summary = seen ? "It builds." : "It builds. No input was run.";
  } else if (tier.name == TierName::reproduce) {
    describe_reproduce(*seen, tier);
  } else if (tier.name == TierName::regress) {
    describe_regress(seen->tests, tier);
  } else if (tier.name == TierName::reattack) {
    describe_reattack(*seen, tier);
  } else if (seen->studies.empty() || !seen->fuzzing) {
    tier.state = TierState::not_checked;
    if (!seen->fuzzing) tier.summary = "The patch failed before its results were compared.";
  } else {
    describe_behaviour(*seen, tier);
  }
}

std::optional<Counterexample> counterexample_of(const Observations* seen,
                                                const Objection& objection) {
  if (objection.input) return Counterexample{*objection.input, objection.flags, {}, true};
  if (!objection.pair) return std::nullopt;
  const Study& study = seen->studies[objection.pair->first];
  const Pair& pair = study.pairs[objection.pair->second];
  Counterexample example{{study.harness, pair.input},
                         objection.flags,
                         {},
                         objection.crash.has_value(),
                         pair.before.is_rejected};
  if (objection.crash && !objection.flags.empty())
    example.environment["ASAN_OPTIONS"] =
        layout_options(pair.after.crashed() ? Layout::usual : Layout::other);
  return example;
}

void file_refusal(const Objection& objection, const Observations* seen, Verdict& verdict) {
  const auto failed = static_cast<size_t>(objection.tier);
  Tier& tier = verdict.tiers[failed];
  tier.state = TierState::failed;
  tier.summary = objection.reason;
  if (!objection.log.empty()) tier.texts["log"] = objection.log;
  verdict.counterexample = counterexample_of(seen, objection);
  if (verdict.counterexample) tier.examples = {verdict.counterexample->input};
  for (size_t later = failed + 1; later < kTierCount; ++later)
    verdict.tiers[later] = {static_cast<TierName>(later),
                            TierState::not_checked,
                            "An earlier tier failed.",
                            {},
                            {},
                            {},
                            {},
                            verdict.tiers[later].seconds};
}

void file_doubt(const Objection& objection, const Observations* seen, Verdict& verdict) {
  if (std::ranges::count(verdict.doubts, objection.reason) > 0) return;
  verdict.doubts.push_back(objection.reason);
  Tier& tier = verdict.tiers[static_cast<size_t>(objection.tier)];
  tier.lists["doubts"].push_back(objection.reason);
  tier.summary += (tier.summary.empty() ? "" : " ") + objection.reason;
  if (!objection.log.empty()) tier.texts["log"] = objection.log;
  const std::optional<Counterexample> example = counterexample_of(seen, objection);
  if (example) tier.examples.insert(tier.examples.begin(), example->input);
  if (!verdict.counterexample) verdict.counterexample = example;
}

}  // namespace

Verdict verdict_from(const Change* change, const Observations* seen, const Objections& objections,
                     const StageSeconds& seconds) {
  Verdict verdict;
  for (size_t index = 0; index < kTierCount; ++index) {
    Tier& tier = verdict.tiers.emplace_back(Tier{static_cast<TierName>(index)});
    if (seconds.contains(tier.name)) tier.seconds = seconds.at(tier.name);
    // Steering attacks the patch too, and may refuse it before the fuzzer has its turn.
    const bool was_run =
        seconds.contains(tier.name == TierName::reattack ? TierName::behaviour : tier.name);
    if (was_run && change)
      describe_tier(*change, seen, tier);
    else
      tier.summary = "No input was run.";
  }
  if (change) {
    verdict.diff = change->diff;
    verdict.changed_lines = change->facts().changed_lines;
    verdict.is_already_applied = change->is_already_applied;
  }
  std::map<std::string, size_t> counts = verdict.tier(TierName::behaviour).counts;
  verdict.changed_inputs = counts["now_rejected"] + counts["now_accepted"] + counts["other_result"];
  if (const auto first = std::ranges::find_if(objections, &Objection::refuses);
      first != objections.end())
    file_refusal(*first, seen, verdict);
  else
    for (const Objection& objection : objections) file_doubt(objection, seen, verdict);
  return verdict;
}

}  // namespace crs::verify
