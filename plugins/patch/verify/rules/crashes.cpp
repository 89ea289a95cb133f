// A crash of the patched code belongs to the patch by its cause, not by where it is.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "verify/rules/rules.hpp"

namespace crs::verify {
namespace {

constexpr size_t kLogBytes = 6000;
/// Fewer runs than this say nothing about what separates them from others.
constexpr size_t kCrashQuorum = 8;
/// A run that took this many times the steps has not merely crossed the limit.
constexpr uint64_t kFarSlower = 4;

/// A crash of the patched code, and what its input did before.
struct Survivor {
  const CrashReport& crash;
  const CrashReport* before = nullptr;
  bool was_harmless = false;  ///< It ran to its end, and its behaviour was defined.
  bool was_rejected = false;
  bool has_witness = false;  ///< Some input crashes the unpatched code in this way.
  bool is_in_change = false;
  bool object_was_resized = false;
  bool is_usual_sequel = false;  ///< It is where most inputs of the fault now end.
  bool needs_tested_value = false;
  bool avoids_patch = false;  ///< It runs no changed line, and no changed function is on its stack.
};

struct Blame {
  Objection::Weight weight;
  const char* reason;  ///< Follows the input as its subject.
};

/// The library's call that had the fault has returned, and a later one reads past a live block of
/// its own. Two functions often trust the same thing of an input, each at its own risk.
bool is_later_calls_read(const CrashReport& fault, const CrashReport& crash) {
  const auto entry_of = [](const CrashReport& report) {
    const auto entry =
        std::ranges::find(report.stack.rbegin(), report.stack.rend(), Code::library, &Frame::code);
    return entry == report.stack.rend() ? "" : entry->function;
  };
  return crash.kind == "heap-buffer-overflow" && crash.access == "READ" &&
         entry_of(fault) != entry_of(crash);
}

std::optional<Blame> blame(const Observations& seen, const Survivor& one) {
  using enum Objection::Weight;
  const CrashReport& crash = one.crash;
  // Two causes far from the crash can meet at one statement.
  const Kinship kin =
      std::min(kinship(seen, crash), one.avoids_patch ? Kinship::other_route : Kinship::same);
  const bool is_as_before = one.before && is_alike(*one.before, crash);
  const bool had_fault = one.before && kinship(seen, *one.before) == Kinship::same;
  const bool is_own_object = had_fault && same_object(*one.before, crash);
  if (kin == Kinship::same) return Blame{refusal, "still crashes"};
  if (one.needs_tested_value)
    return Blame{refusal, "passes the patch's test by the narrowest margin, and still crashes"};
  if (is_own_object && one.object_was_resized)
    return Blame{refusal, "still overruns the object that the patch resizes"};
  if (kin == Kinship::other_route)
    return Blame{doubt, "reaches the same statement by another route, and still crashes there"};
  if (is_as_before) return std::nullopt;
  // Any edit moves the globals, and with them what an index far out of bounds lands on.
  const bool may_be_layout = crash.kind == "global-buffer-overflow" && !one.is_in_change &&
                             std::ranges::none_of(crash.stack, [&](const Frame& frame) {
                               return seen.change.changes_function_of(frame);
                             });
  if (one.was_harmless && may_be_layout)
    return Blame{doubt,
                 "now overruns a global outside the patch, perhaps as the globals have moved"};
  if (one.was_harmless && !(one.was_rejected && one.has_witness))
    return Blame{refusal, "ran cleanly without the patch, and now crashes"};
  if (one.was_harmless) return Blame{doubt, "was rejected, and now gets as far as another bug"};
  // What a run does after another bug's bad access is anybody's guess.
  if (one.has_witness || !(had_fault || one.is_in_change)) return std::nullopt;
  if (one.is_in_change) return Blame{refusal, "crashes in the patch's own code"};
  const Frame* site = crash.site();
  const bool is_sequel = one.is_usual_sequel && !is_later_calls_read(*one.before, crash);
  if (is_own_object || is_sequel || (site && seen.change.changes_function_of(*site)))
    return Blame{refusal, "now crashes further on, where no input does without the patch"};
  return Blame{doubt, "gets past the fault to a crash that it may have hidden, or that is new"};
}

Objection crash_objection(const Blame& blame, bool is_known, const CrashReport& crash) {
  Objection objection{blame.weight, is_known ? TierName::reproduce : TierName::reattack,
                      fmt::format("{} {}: {}.", is_known ? "A known input" : "A new input",
                                  blame.reason, describe(crash))};
  objection.log = head(crash.text, kLogBytes);
  return objection;
}

uint64_t distance(int64_t difference) {
  return difference < 0 ? -static_cast<uint64_t>(difference) : static_cast<uint64_t>(difference);
}

/// Two statements of one function may overrun one object for different reasons. It is the same
/// reason when one of the patch's comparisons tells the crashing runs from the others: they all lie
/// closer to its boundary than the runs that get through the statement.
bool needs_tested_value(const StudyView& view, const PairList& crashing, const CrashReport& crash) {
  const Frame* site = crash.site();
  if (!site || !view.seen.change.changes_function_of(*site)) return false;
  const std::deque<Line>& lines = view.study.catalog.lines;
  const auto line = std::ranges::find_if(lines, [&](const Line& one) {
    return !one.is_changed && one.place == Place{site->file, site->line};
  });
  const PairList clean = view.where([&](const Pair& pair) {
    return pair.after.returned() && pair.after.count_of(static_cast<Id>(line - lines.begin())) == 1;
  });
  for (const Comparison& test : view[crashing.front()].after.comparisons) {
    if (!lines[test.line].is_changed || std::max(test.left, test.right) <= 1) continue;
    uint64_t furthest = 0;
    for (const size_t index : crashing) {
      const Comparison* same = view[index].after.comparison_at(test.site);
      furthest = std::max(furthest, same ? distance(same->last) : UINT64_MAX);
    }
    size_t tested = 0, as_close = 0;
    for (const size_t index : clean) {
      const Run& after = view[index].after;
      const Comparison* same = after.comparison_at(test.site);
      if (!same || after.count_of(test.line) != 1) continue;
      ++tested;
      as_close += distance(same->last) <= furthest;
    }
    if (tested >= kCrashQuorum && as_close == 0) return true;
  }
  return false;
}

/// A pair's crash with the patch: in the usual layout, or else in the other.
const Run* crashed_run(const Pair& pair) {
  if (pair.after.crashed()) return &pair.after;
  return pair.after_other && pair.after_other->crashed() ? &*pair.after_other : nullptr;
}

Survivor survivor_of(const StudyView& view, const Pair& pair) {
  const Run& after = *crashed_run(pair);
  const Run& before = &after == &pair.after ? pair.before : *pair.before_other;
  const Crash& crash = view.study.crash_of(after);
  const bool is_only_slow =
      crash.report.kind == "timeout" && before.steps * kFarSlower > after.steps;
  return {.crash = crash.report,
          .before = before.crashed() ? &view.study.crash_of(before).report : nullptr,
          .was_harmless = view.is_harmless(pair) && !is_only_slow,
          .was_rejected = before.is_rejected,
          .is_in_change = crash.is_in_change,
          .object_was_resized = before.object_size != after.object_size,
          .avoids_patch = pair.origin != Pair::Origin::known && before.crashed() &&
                          before.object_size == after.object_size &&
                          !view.study.runs_change(after) &&
                          std::ranges::none_of(crash.report.stack, [&](const Frame& frame) {
                            return view.seen.change.changes_function_of(frame);
                          })};
}

/// The weightiest objection that any input with one crash gives.
std::optional<Objection> judge_crash(const StudyView& view, Id crash, const PairList& pairs,
                                     size_t inputs_of_fault) {
  const CrashReport& report = view.study.catalog.crashes[crash].report;
  const auto sequels = std::ranges::count_if(
      pairs, [&](size_t index) { return view.has_fault(view[index].before); });
  const bool has_witness = view.has_witness(report);
  const bool needs_value = needs_tested_value(view, pairs, report);
  std::optional<Objection> found;
  for (const size_t index : pairs) {
    Survivor survivor = survivor_of(view, view[index]);
    survivor.has_witness = has_witness;
    survivor.needs_tested_value = needs_value;
    survivor.is_usual_sequel = 2 * static_cast<size_t>(sequels) > inputs_of_fault;
    const std::optional<Blame> blamed = blame(view.seen, survivor);
    if (!blamed || (found && blamed->weight == Objection::Weight::doubt)) continue;
    found = view.shown_by(
        index, crash_objection(*blamed, view[index].origin == Pair::Origin::known, report));
    found->crash = crash;
    if (found->refuses()) break;
  }
  return found;
}

bool is_known_crash(const Observations& seen, const CrashReport& crash) {
  return std::ranges::any_of(
      seen.known, [&](const KnownInput& input) { return is_alike(input.before, crash); });
}

}  // namespace

/// Whether any other crash is the patch's doing is for a study to say, when there is one.
Objections judge_known_inputs(const Observations& seen) {
  Objections objections;
  size_t clean = 0;
  const KnownInput* moved = nullptr;
  for (const KnownInput& input : seen.known) {
    const bool is_of_fault = kinship(seen, input.before) == Kinship::same;
    if (is_of_fault && !input.after.clean() && !input.after.crashed())
      return {
          refusal(TierName::reproduce, "The patched harness could not run: " + input.after.reason)};
    clean += is_of_fault && input.after.clean();
    if (!input.after.crashed()) continue;
    const CrashReport& crash = input.after.report;
    if (is_of_fault && !moved) moved = &input;
    std::optional<Blame> blamed;
    if (kinship(seen, crash) == Kinship::same)
      blamed = {Objection::Weight::refusal, "still crashes"};
    else if (is_of_fault && crash.kind == "memory-leak" && seen.studies.empty() &&
             !is_known_crash(seen, crash))
      blamed = {Objection::Weight::refusal, "now leaks"};
    if (!blamed) continue;
    objections.push_back(crash_objection(*blamed, true, crash));
    objections.back().input = input.sample;
    return objections;
  }
  if (clean == 0 && moved) {
    objections.push_back(
        crash_objection({Objection::Weight::doubt,
                         "gets past the fault, but none runs cleanly, as there is another"},
                        true, moved->after.report));
    objections.back().input = moved->sample;
  }
  return objections;
}

/// One missing check can show at several statements. A guard at one of them hides only that
/// symptom.
Objections judge_remaining_overruns(const Observations& seen) {
  const auto overruns_alike = [](const CrashReport& fault, const CrashReport& crash) {
    return fault.site() && crash.site() && fault.site()->function == crash.site()->function &&
           fault.freed.empty() && same_object(fault, crash) && fault.access == crash.access &&
           (fault.object->offset < 0) == (crash.object->offset < 0);
  };
  for (const KnownInput& input : seen.known) {
    const CrashReport& crash = input.after.report;
    if (!input.after.crashed() || std::ranges::none_of(seen.own, [&](const CrashReport& fault) {
          return overruns_alike(fault, crash);
        }))
      continue;
    Objection objection =
        doubt(TierName::reproduce,
              fmt::format("The same function still overruns the same object: {}. One check may be "
                          "missing for both, and this patch may stop only a symptom.",
                          describe(crash)));
    objection.input = input.sample;
    return {objection};
  }
  return {};
}

Objections judge_crashes(const StudyView& view) {
  std::map<Id, PairList> by_crash;
  for (const size_t index : view.where([](const Pair& pair) { return crashed_run(pair); }))
    by_crash[crashed_run(view[index])->crash].push_back(index);
  const size_t inputs_of_fault =
      view.where([&](const Pair& pair) { return view.has_fault(pair.before); }).size();
  Objections objections;
  for (const auto& [crash, pairs] : by_crash)
    if (!view.study.dismissed_crashes.contains(crash))
      if (std::optional<Objection> found = judge_crash(view, crash, pairs, inputs_of_fault))
        objections.push_back(std::move(*found));
  return objections;
}

Objections judge_fuzzing(const Observations& seen) {
  Objections objections;
  if (!seen.fuzzing) return objections;
  for (const FuzzerCrash& found : seen.fuzzing->crashes) {
    const bool has_witness =
        is_known_crash(seen, found.after) ||
        std::ranges::any_of(seen.fuzzing->crashes, [&](const FuzzerCrash& other) {
          return other.before && is_alike(*other.before, found.after);
        });
    // Nothing shows that its run without the patch was defined, unless no input crashes like it.
    const std::optional<Blame> blamed =
        blame(seen, {.crash = found.after,
                     .before = found.before ? &*found.before : nullptr,
                     .was_harmless = !found.before && !has_witness && !found.was_undefined,
                     .has_witness = has_witness});
    if (!blamed) continue;
    objections.push_back(crash_objection(*blamed, false, found.after));
    objections.back().input = found.input;
  }
  return objections;
}

}  // namespace crs::verify
