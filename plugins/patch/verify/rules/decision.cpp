#include "verify/rules/decision.hpp"

#include <algorithm>
#include <numeric>

namespace crs::verify {

Decisions::Decisions(const StudyView& view) : view_(view) {
  const std::deque<Line>& lines = view.study.catalog.lines;
  for (const size_t index : view.unchanged) {
    const Run& after = view[index].after;
    // One that misbehaved may have been turned away to no visible effect.
    if (std::ranges::any_of(view[index].before.missteps,
                            [&](Id id) { return view.is_telling(id); }))
      continue;
    usual_branches_.insert(after.branches.begin(), after.branches.end());
    for (const Comparison& one : after.comparisons)
      if (lines[one.line].is_changed) usual_sides_[one.site] |= one.sides;
  }
  for (const auto& entry : usual_sides_) truth_values_.insert(entry.first);
  for (const Pair& pair : view.study.pairs)
    for (const Comparison& one : pair.after.comparisons)
      if (one.left > 1 || one.right > 1) truth_values_.erase(one.site);
  for (const size_t index : view.where([&](const Pair& pair) { return did_harm(pair); }))
    harmful_.emplace_back(index, of(view[index].after));
}

/// Harm that has to do with the patch: its fault, or a crash or misstep that it prevents in a
/// function that it changes or that the fault is in.
bool Decisions::did_harm(const Pair& pair) const {
  if (!pair.after.returned()) return false;
  const ChangeFacts& change = view_.seen.change;
  if (pair.before.crashed()) {
    const Frame* site = view_.study.crash_of(pair.before).report.site();
    return view_.kinship_of(pair.before.crash) != Kinship::unrelated ||
           (site && change.changes_function_of(*site));
  }
  // The first byte past the data may be a spare one that was never written.
  if (pair.before_other && view_.runs_fault_line(pair.before) &&
      !view_.is_steady(pair.before, pair.before_other) &&
      view_.is_steady(pair.after, pair.after_other))
    return true;
  const Frame* site = view_.fault.site();
  return std::ranges::any_of(pair.before.missteps, [&](Id id) {
    const Misstep& misstep = view_.study.catalog.missteps[id];
    const bool is_near = change.changes_function_of({{}, misstep.place.file, misstep.place.line}) ||
                         (site && short_function(site->function) == misstep.function);
    return is_near && view_.is_telling(id) && std::ranges::count(pair.after.missteps, id) == 0;
  });
}

/// The last of the comparisons that came out in a new way. One that only passes on a helper's yes
/// or no says less than the helper's own.
Decision Decisions::of(const Run& after) const {
  Decision decision;
  std::ranges::copy_if(after.branches, std::back_inserter(decision.branches),
                       [&](uint32_t branch) { return !usual_branches_.contains(branch); });
  const Comparison* decider = nullptr;
  const auto rank = [&](const Comparison& one) {
    return std::pair(!truth_values_.contains(one.site), one.order);
  };
  for (const Comparison& one : after.comparisons) {
    const auto usual = usual_sides_.find(one.site);
    if (usual != usual_sides_.end() && !(usual->second & one.last_side()) &&
        (!decider || rank(*decider) < rank(one)))
      decider = &one;
  }
  if (!decider) return decision;
  const uint8_t sides = usual_sides_.at(decider->site);
  decision.site = decider->site;
  decision.line = decider->line;
  decision.is_exact = sides == Comparison::equal;
  const bool is_negated = decider->last < 0 && decider->last != INT64_MIN;
  decision.excess = is_negated ? -decider->last : decider->last;
  return decision;
}

/// An input may fail the test once harmlessly, and without the patch go on to do harm at a later
/// turn. Then the lines above the test ran more often without the patch. A crash above the test,
/// as in the loop's condition, takes one more run of the lines up to it.
bool Decisions::is_same_turn(const Pair& pair, Id line) const {
  const std::deque<Line>& lines = view_.study.catalog.lines;
  const Line& test = lines[line];
  int crash_line = 0;
  if (pair.before.crashed())
    for (const Frame& frame : view_.study.crash_of(pair.before).report.stack)
      if (!crash_line && short_function(frame.function) == test.function) crash_line = frame.line;
  return std::ranges::all_of(pair.after.lines, [&](const auto& ran) {
    const Line& one = lines[ran.first];
    const int spare = crash_line < test.old_line && one.place.line <= crash_line;
    return one.is_changed || one.function != test.function || one.place.line >= test.old_line ||
           pair.before.count_of(ran.first) <= ran.second + spare;
  });
}

Fit Decisions::fit_of_bound(const PairList& harmless, int32_t site) const {
  std::map<int64_t, size_t> clean, harm;  // How many inputs have each excess.
  for (const size_t index : harmless) ++clean[of(view_[index].after).excess];
  for (const auto& [index, decision] : harmful_)
    if (decision.site == site && is_same_turn(view_[index], decision.line)) ++harm[decision.excess];
  const int64_t first = clean.begin()->first;
  if (harm.empty()) return clean.size() == 1 && first == 0 ? Fit::needless : Fit::unrelated;

  // A size in bytes may only take every fourth value.
  int64_t step = 0;
  for (const auto& entry : harm) step = std::gcd(step, entry.first - first);
  const bool is_alone = clean.size() == 1 && first <= step && harm.contains(first + step);
  const auto harm_there = harm.find(first);
  if (is_alone && harm.begin()->first >= first && (step == 1 || harm.size() >= 2) &&
      (harm_there == harm.end() || 4 * harm_there->second < clean[first]))
    return Fit::one_short;
  return harm.begin()->first <= first ? Fit::tight : Fit::loose;
}

Fit Decisions::fit(const PairList& harmless) const {
  const Decision decision = of(view_[harmless.front()].after);
  if (decision.site) return decision.is_exact ? Fit::loose : fit_of_bound(harmless, *decision.site);
  if (decision.branches.empty()) return Fit::unexplained;
  // As with a test for NULL, which is no comparison of numbers.
  const bool is_needed = std::ranges::any_of(harmful_, [&](const auto& one) {
    return std::ranges::includes(one.second.branches, decision.branches);
  });
  return is_needed ? Fit::tight : Fit::unrelated;
}

}  // namespace crs::verify
