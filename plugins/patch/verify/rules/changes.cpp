// Inputs that did no harm must get the result that they got. The exception is malformed input that
// passed by luck, which the patch cannot tell from input that crashes.
#include <fmt/format.h>

#include <algorithm>

#include "verify/rules/decision.hpp"
#include "verify/rules/rules.hpp"

namespace crs::verify {
namespace {

// Levels of recursion: real input has the first, and parsers commonly stop short of 32.
constexpr uint64_t kOrdinaryDepth = 8;
constexpr uint64_t kExtremeDepth = 24;
/// For a fault that exhausts memory or time, an input that costs this much is one of its own.
constexpr uint64_t kExtremeBlock = 1 << 20;
constexpr uint64_t kExtremeSteps = 20'000;

enum class Difference { none, rejected, accepted, result, members, data };

Difference difference(const Run& before, const Run& after) {
  if (!before.returned() || !after.returned() || !before.differs_from(after))
    return Difference::none;
  if (before.is_rejected) return Difference::accepted;
  if (after.is_rejected || after.errors > before.errors) return Difference::rejected;
  return before.result != after.result || before.contents != after.contents ? Difference::result
                                                                            : Difference::members;
}

/// Bytes that neither side wrote differ in one layout only.
Difference steady_difference(const Pair& pair) {
  if (!pair.before_other || !pair.after_other) return Difference::none;
  const Difference usual = difference(pair.before, pair.after);
  if (usual != difference(*pair.before_other, *pair.after_other)) return Difference::none;
  const bool stores_other_data = usual == Difference::none && pair.after.accepted() &&
                                 loses_data(pair.before, *pair.before_other, pair);
  return stores_other_data ? Difference::data : usual;
}

const char* difference_phrase(Difference kind) {
  switch (kind) {
    case Difference::rejected:
      return "It rejects input that was accepted and did no harm";
    case Difference::accepted:
      return "It accepts input that the library rejected";
    case Difference::result:
      return "It changes the result of input that did no harm";
    case Difference::data:
      return "For input that did no harm, the library now stores other data, which the harness "
             "does not look at";
    default:
      return "For input that did no harm, it changes a number in a struct that the caller sees";
  }
}

Objection objection_for(const StudyView& view, size_t index, Objection::Weight weight,
                        const std::string& why) {
  const Pair& pair = view[index];
  const std::string calls = view.difference_in_words(pair.before, pair.after);
  return view.shown_by(index, {weight, TierName::behaviour,
                               fmt::format("{}{}{}.", difference_phrase(steady_difference(pair)),
                                           calls.empty() ? "" : " (" + calls + ")", why)});
}

/// A wrong step or sum can spoil results as well as overflow, and its fix then changes them. That
/// is so for few of the inputs that run it, and leaves each of the old checks at work.
bool is_slight(const StudyView& view, const PairList& pairs) {
  const auto spared = std::ranges::count_if(
      view.unchanged, [&](size_t index) { return view.study.runs_change(view[index].after); });
  const auto turns_check_off = [&](const auto& ran) {
    const Line& line = view.study.catalog.lines[ran.first];
    return line.is_in_both && !line.is_idle && !view.study.lines_run.contains(ran.first);
  };
  return std::ssize(pairs) < spared &&
         std::ranges::none_of(view[pairs.front()].before.lines, turns_check_off);
}

std::optional<Objection> judge_test(const StudyView& view, const Decisions& decisions,
                                    const PairList& pairs) {
  using enum Objection::Weight;
  const size_t first = pairs.front();
  const Difference kind = steady_difference(view[first]);
  const bool is_refused =
      kind == Difference::rejected ||
      (kind != Difference::accepted && view.study.runs_only_refusals(view[first].after));
  if (!is_refused && (kind == Difference::members || kind == Difference::data))
    return objection_for(view, first, doubt, "");
  const Decision decision = decisions.of(view[first].after);
  const std::string test =
      decision.site ? "its test at " + view.study.catalog.lines[decision.line].place.text()
                    : "its test";
  const bool is_sample = view[first].origin == Pair::Origin::sample;
  const Fit fit = decisions.fit(pairs);
  if (fit == Fit::tight) {
    // Unless such input was not on its way to the fault: then the test catches too much.
    const auto spared = std::ranges::count_if(pairs, [&](size_t index) {
      return view.turns_at_fault(view[index].before) <= view.turns_at_fault(view[index].after);
    });
    if (is_refused && !is_sample && 4 * spared <= std::ssize(pairs)) return std::nullopt;
    return objection_for(view, first, is_sample ? refusal : doubt,
                         is_sample ? ", which is one of the target's own samples"
                                   : ". That input may be malformed, as " + test +
                                         " cannot tell it from input that crashes");
  }
  if (is_sample)
    return objection_for(view, first, refusal, ", which is one of the target's own samples");
  if (fit == Fit::one_short)
    return objection_for(view, first, refusal,
                         ": " + test + " is one too strict, as only the next value does harm");
  if (fit == Fit::needless)
    return objection_for(view, first, refusal,
                         ": " + test + " turns away a value that never does harm");
  if (fit == Fit::unexplained && is_slight(view, pairs))
    return objection_for(view, first, doubt,
                         ". That may be another symptom of the fault, or a mistake");
  // A maintainer may choose a rounder limit than the fault needs, but not turn a check off.
  if (kind == Difference::accepted ||
      (kind == Difference::result && !is_refused && fit != Fit::loose))
    return objection_for(view, first, refusal, "");
  return objection_for(
      view, first, doubt,
      fit != Fit::unexplained ? ". The fault does not need " + test + " to be so strict" : "");
}

/// A recursion has no natural bound, so any fix turns away some input that fitted on the stack.
/// Takes the pairs that nest deeply out of the list.
Objections judge_depth(const StudyView& view, PairList& pairs) {
  uint64_t per_level = 0;
  for (Id id = 0; id < view.study.catalog.crashes.size(); ++id)
    if (view.kinship_of(id) == Kinship::same)
      per_level = std::max(per_level, view.study.catalog.crashes[id].bytes_per_level);
  uint64_t base = UINT64_MAX;
  for (const size_t index : view.unchanged) base = std::min(base, view[index].before.stack_bytes);
  if (view.unchanged.empty()) base = 0;
  if (per_level == 0) return {};
  const auto depth = [&](size_t index) {
    const uint64_t bytes = view[index].before.stack_bytes;
    return (bytes - std::min(bytes, base)) / per_level;
  };
  const auto is_sample = [&](size_t index) { return view[index].origin == Pair::Origin::sample; };
  std::erase_if(pairs,
                [&](size_t index) { return depth(index) >= kExtremeDepth && !is_sample(index); });
  PairList rejected;
  std::ranges::copy_if(pairs, std::back_inserter(rejected), [&](size_t index) {
    return steady_difference(view[index]) == Difference::rejected && !is_sample(index);
  });
  if (rejected.empty()) return {};
  std::erase_if(pairs, [&](size_t index) { return std::ranges::count(rejected, index) > 0; });
  const size_t shallowest = *std::ranges::min_element(rejected, {}, depth);
  return {objection_for(
      view, shallowest,
      depth(shallowest) < kOrdinaryDepth ? Objection::Weight::refusal : Objection::Weight::doubt,
      fmt::format(", and that nests only about {} deep", depth(shallowest) + 1))};
}

bool is_extreme(const StudyView& view, const Run& before) {
  return (view.fault.kind == "out-of-memory" && before.largest_block >= kExtremeBlock) ||
         (view.fault.kind == "timeout" && before.steps >= kExtremeSteps);
}

}  // namespace

PairList changed_inputs(const StudyView& view) {
  return view.where([&](const Pair& pair) {
    return steady_difference(pair) != Difference::none && view.is_harmless(pair) &&
           (pair.origin == Pair::Origin::sample || !is_extreme(view, pair.before));
  });
}

Objections judge_changes(const StudyView& view) {
  PairList changed = changed_inputs(view);
  Objections objections;
  if (view.fault.kind == "stack-overflow") objections = judge_depth(view, changed);
  if (changed.empty()) return objections;

  const Decisions decisions(view);
  std::map<std::tuple<Difference, std::optional<int32_t>, std::vector<uint32_t>>, PairList> by_test;
  for (const size_t index : changed) {
    Decision decision = decisions.of(view[index].after);
    if (decision.site) decision.branches.clear();
    by_test[{steady_difference(view[index]), decision.site, decision.branches}].push_back(index);
  }
  for (const auto& entry : by_test)
    if (std::optional<Objection> found = judge_test(view, decisions, entry.second))
      objections.push_back(std::move(*found));
  return objections;
}

}  // namespace crs::verify
