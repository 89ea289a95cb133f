// A patch can end a crash and keep the fault, or trade it for one that AddressSanitizer misses.
#include <fmt/format.h>

#include <algorithm>

#include "verify/rules/rules.hpp"

namespace crs::verify {
namespace {

using Kind = Misstep::Kind;

const std::vector<std::string> kUndefinedFlags = {"-fsanitize=undefined",
                                                  "-fno-sanitize-recover=undefined"};

const char* in_words(Kind kind) {
  return kind == Kind::out_of_bounds ? "goes outside an array"
         : kind == Kind::null_string ? "prints a null pointer with %s"
                                     : "overflows a signed number or a shift";
}

bool has(const Run& run, Id misstep) { return std::ranges::count(run.missteps, misstep) > 0; }

/// The missteps of the unpatched code. Those on a replaced line count for what replaces it.
struct OldMissteps {
  explicit OldMissteps(const StudyView& view) {
    for (const Pair& pair : view.study.pairs) {
      ids.insert(pair.before.missteps.begin(), pair.before.missteps.end());
      for (const Run& run : pair.with_slack) ids.insert(run.missteps.begin(), run.missteps.end());
    }
    for (const Id id : ids)
      if (const Misstep& one = view.study.catalog.missteps[id];
          view.seen.change.replaces(one.place))
        replaced.emplace(one.kind, one.function);
  }

  std::set<Id> ids;
  std::set<std::pair<Kind, std::string>> replaced;
};

std::optional<Objection> judge_misstep(const StudyView& view, const OldMissteps& old, Id id) {
  const Misstep& misstep = view.study.catalog.missteps[id];
  const std::string where = fmt::format("{} in {} at {}.", in_words(misstep.kind), misstep.function,
                                        misstep.place.text());
  const Frame* site = view.fault.site();
  if (misstep.kind == Kind::out_of_bounds && site &&
      misstep.place == Place{site->file, site->line} && view.is_telling(id))
    return refusal(TierName::reattack, "An input no longer crashes, but still " + where);
  if (old.ids.contains(id) ||
      (misstep.is_in_change && old.replaced.contains({misstep.kind, misstep.function})))
    return std::nullopt;
  const std::string reason = "With the patch, and never without it, an input " + where;
  // A check that overflows is undefined, but does what its author meant on common compilers.
  if (misstep.kind == Kind::arithmetic)
    return misstep.is_in_change ? std::optional(doubt(TierName::reattack, reason)) : std::nullopt;
  const bool is_near = misstep.is_in_change || view.seen.change.changes_function_of(Frame{
                                                   {}, misstep.place.file, misstep.place.line});
  return is_near || misstep.kind == Kind::null_string ? refusal(TierName::reattack, reason)
                                                      : doubt(TierName::reattack, reason);
}

Objections judge_missteps(const StudyView& view) {
  const OldMissteps old(view);
  Objections objections;
  for (Id id = 0; id < view.study.catalog.missteps.size(); ++id) {
    const Kind kind = view.study.catalog.missteps[id].kind;
    if (kind == Kind::wrap || kind == Kind::byte_sign) continue;
    std::optional<Objection> objection = judge_misstep(view, old, id);
    if (!objection) continue;
    const PairList pairs =
        view.where([&](const Pair& pair) { return pair.after.returned() && has(pair.after, id); });
    if (pairs.empty()) continue;
    objection->flags = kUndefinedFlags;
    objections.push_back(view.shown_by(pairs.front(), std::move(*objection)));
  }
  return objections;
}

/// An index can leave its array inside a struct, and a crash follow much later from the same bad
/// value. A patch that stops only the crash leaves nearly all of the fault's inputs doing that.
Objections judge_earlier_overflow(const StudyView& view) {
  const PairList silenced = silenced_inputs(view);
  const Frame* site = view.fault.site();
  for (Id id = 0; id < view.study.catalog.missteps.size(); ++id) {
    const Misstep& misstep = view.study.catalog.missteps[id];
    if (misstep.kind != Kind::out_of_bounds || !view.is_telling(id) ||
        (site && misstep.place == Place{site->file, site->line}))
      continue;
    PairList still = silenced;
    std::erase_if(still, [&](size_t index) {
      return !has(view[index].before, id) || !has(view[index].after, id);
    });
    if (2 * still.size() <= silenced.size()) continue;
    Objection objection = doubt(
        TierName::reattack,
        fmt::format("Before it gets to the crash, the bug's input goes outside an array in {} at "
                    "{}, and it still does. The fault may be there.",
                    misstep.function, misstep.place.text()));
    objection.flags = kUndefinedFlags;
    return {view.shown_by(still.front(), std::move(objection))};
  }
  return {};
}

/// The patched code's two layouts differ only in what it should not be reading.
Objections judge_uninitialised(const StudyView& view) {
  const auto is_unsteady = [&](const Pair& pair) {
    return pair.after.returned() && pair.after_other && pair.after_other->returned() &&
           !view.is_steady(pair.after, pair.after_other);
  };
  const std::string reason = " depends on what uninitialised memory holds, or on where blocks lie.";
  const PairList spoilt =
      view.where([&](const Pair& pair) { return is_unsteady(pair) && view.is_harmless(pair); });
  if (!spoilt.empty() && view.steady_share() > 0.5)
    return {view.shown_by(
        spoilt.front(), refusal(TierName::behaviour,
                                "With the patch, the run of an input that did no harm" + reason))};

  // A few of the bug's inputs may go on to another bug's uninitialised read.
  PairList silenced = silenced_inputs(view);
  std::erase_if(silenced, [&](size_t index) { return !view[index].after_other; });
  PairList unsteady = silenced;
  std::erase_if(unsteady, [&](size_t index) { return !is_unsteady(view[index]); });
  const auto is_accepted = [&](size_t index) { return view[index].after.accepted(); };
  const auto accepted = std::ranges::count_if(silenced, is_accepted);
  const std::string sentence = "What the patch does with input that crashed" + reason;
  if (unsteady.empty() || view.steady_share() < 0.75) return {};
  if (2 * unsteady.size() > silenced.size() ||
      (accepted >= 8 && 2 * std::ranges::count_if(unsteady, is_accepted) > accepted))
    return {view.shown_by(unsteady.front(), refusal(TierName::behaviour, sentence))};
  if (view[unsteady.front()].origin == Pair::Origin::known)
    return {view.shown_by(unsteady.front(), doubt(TierName::behaviour, sentence))};
  return {};
}

}  // namespace

Objections judge_undefined(const StudyView& view) {
  Objections objections = judge_missteps(view);
  append(objections, judge_earlier_overflow(view));
  append(objections, judge_uninitialised(view));
  return objections;
}

}  // namespace crs::verify
