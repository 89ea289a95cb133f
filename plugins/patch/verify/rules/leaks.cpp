// A block that a run keeps may be a cache. LeakSanitizer has the last word on each objection here.
#include <fmt/format.h>

#include <algorithm>

#include "verify/rules/rules.hpp"

namespace crs::verify {
namespace {

bool keeps(const Run& run, Id block) { return std::ranges::count(run.kept, block) > 0; }

std::optional<Objection> judge_block(const StudyView& view, Id block, const PairList& pairs) {
  const CrashReport& leak = view.study.catalog.crashes[block].report;
  const auto about = [&](size_t index, Objection::Weight weight, const char* reason) {
    const bool is_known = view[index].origin == Pair::Origin::known;
    Objection objection{weight, is_known ? TierName::reproduce : TierName::reattack,
                        fmt::format("{} {}: {}.", is_known ? "A known input" : "A new input",
                                    reason, describe(leak))};
    objection.crash = block;
    return view.shown_by(index, std::move(objection));
  };
  // Each way out of a function needs a free of its own, and the patch may be for one of them.
  if (view.kinship_of(block) == Kinship::same)
    return about(pairs.front(), Objection::Weight::doubt,
                 "still leaks the same block by another path");

  if (!view.has_witness(leak))
    for (const size_t index : pairs)
      // A block that leaked before may now come from the patch's own allocation.
      if (const Pair& pair = view[index]; pair.before.crashed()
                                              ? view.has_fault(pair.before)
                                              : pair.after.kept.size() > pair.before.kept.size())
        return about(index, Objection::Weight::refusal, "now leaks");

  // The library leaks it elsewhere too. It is still the patch's if its way out always does.
  const PairList silenced = silenced_inputs(view);
  const auto leaks = [&](size_t index) { return keeps(view[index].after, block); };
  if (!silenced.empty() && std::ranges::all_of(silenced, leaks) &&
      !std::ranges::all_of(view.unchanged, leaks))
    return about(silenced.front(), Objection::Weight::doubt,
                 "no longer crashes, but leaks a block, as some other paths of the library do");
  return std::nullopt;
}

/// LeakSanitizer does not see a file that stays open, as the C library still knows of it.
Objections judge_open_files(const StudyView& view) {
  const auto leaves_one = [&](size_t index) { return view[index].after.leaves_file_open; };
  const PairList silenced = silenced_inputs(view);
  const PairList usual = view.where(
      [](const Pair& pair) { return pair.before.returned() && pair.before.leaves_file_open; });
  const PairList all = view.where([](const Pair& pair) { return pair.before.returned(); });
  if (silenced.empty() || !std::ranges::all_of(silenced, leaves_one) ||
      2 * usual.size() >= all.size())
    return {};
  return {view.shown_by(
      silenced.front(),
      doubt(TierName::behaviour,
            "Input that crashed now leaves a file open, which other input does not."))};
}

}  // namespace

Objections judge_leaks(const StudyView& view) {
  std::map<Id, PairList> by_block;
  for (const size_t index : view.where([](const Pair& pair) { return !pair.after.kept.empty(); }))
    for (const Id block : view[index].after.kept) by_block[block].push_back(index);
  Objections objections = judge_open_files(view);
  for (const auto& [block, pairs] : by_block)
    if (!view.study.dismissed_crashes.contains(block))
      if (std::optional<Objection> found = judge_block(view, block, pairs))
        objections.push_back(std::move(*found));
  return objections;
}

}  // namespace crs::verify
