// A verdict claims no more than was run.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "verify/rules/rules.hpp"

namespace crs::verify {
namespace {

/// Inputs that ran without the patch, in a function that it changes.
constexpr size_t kFewestCompared = 20;
/// Of the steering and the fuzzer together.
constexpr uint64_t kFewestExecutions = 2000;
constexpr size_t kMostPlacesNamed = 5;

std::string places_in_words(std::vector<std::string> places) {
  const size_t more = places.size() - std::min(places.size(), kMostPlacesNamed);
  places.resize(places.size() - more);
  return join(places, ", ") + (more ? fmt::format(" and {} more", more) : "");
}

/// One harness that runs a line is enough, and one that links it says more than one that does not.
Objections judge_spots(const Observations& seen) {
  enum Fate { not_compiled, not_linked, not_run, run };
  std::map<Place, Fate> fates;
  for (const Study& study : seen.studies) {
    for (const Spot& spot : study.spots) {
      const bool has_run =
          std::ranges::any_of(spot.lines, [&](Id line) { return study.lines_run.contains(line); });
      const Fate fate = spot.state == Spot::State::not_compiled ? not_compiled
                        : spot.state == Spot::State::not_linked ? not_linked
                        : has_run                               ? run
                                                                : not_run;
      fates[spot.place] = std::max(fates[spot.place], fate);
    }
  }
  Objections objections;
  for (const auto& [fate, sentence] :
       {std::pair(not_compiled, "The change at {} is in code that this build does not compile."),
        std::pair(not_linked, "The change at {} is in code that no harness links."),
        std::pair(not_run, "No input was found that runs the change at {}.")}) {
    std::vector<std::string> places;
    for (const auto& entry : fates)
      if (entry.second == fate) places.push_back(entry.first.text());
    if (!places.empty())
      objections.push_back(
          doubt(TierName::behaviour, fmt::format(fmt::runtime(sentence), places_in_words(places))));
  }
  return objections;
}

Objections judge_comparison(const StudyView& view) {
  const auto lacks = [](const char* reason) {
    return Objections{doubt(TierName::behaviour, reason)};
  };
  if (!view.study.sees_calls)
    return lacks("The harness could not be rebuilt to record what the library returns to it.");
  if (view.where([](const Pair& pair) {
            return pair.before.accepted() || (pair.after.accepted() && gives_old_result(pair));
          })
          .empty())
    return lacks("No input was found that the library accepts, so no result could be compared.");
  // An old library may read uninitialised memory for many malformed inputs, but not for all.
  if (view.steady_share() < 0.1)
    return lacks(
        "Results differ from run to run without the patch, so they could not be compared.");
  const PairList near = view.where([](const Pair& pair) {
    return pair.after.returned() && !pair.after.lines.empty() &&
           (pair.before.returned() || gives_old_result(pair));
  });
  if (near.size() < kFewestCompared)
    return lacks("Hardly any input that ran cleanly without the patch gets near it.");
  return {};
}

/// An assertion is a check too. A patch may keep bad input from it, or turn it into an error. If
/// the input now goes on through the function instead, the check was weakened.
Objections judge_assertion(const StudyView& view, const Frame& site) {
  if (!view.seen.change.changes_function_of(site)) return {};
  const std::deque<Line>& lines = view.study.catalog.lines;
  const auto goes_on = [&](const Run& after) {
    bool runs_the_rest = false;
    for (const auto& ran : after.lines) {
      const Line& line = lines[ran.first];
      if (line.function != short_function(site.function)) continue;
      if (line.is_changed && line.exit != Line::Exit::none) return false;
      runs_the_rest |= !line.is_changed && !line.is_idle && line.exit == Line::Exit::none &&
                       line.old_line > site.line;
    }
    return runs_the_rest;
  };
  const PairList silenced = silenced_inputs(view);
  PairList going_on = silenced;
  std::erase_if(going_on, [&](size_t index) { return !goes_on(view[index].after); });
  if (2 * going_on.size() <= silenced.size() || view.seen.change.old_lines.empty()) return {};
  const Place place{site.file, site.line};
  const bool is_dead =
      !view.seen.change.replaces(place) &&
      view.where([&](const Pair& pair) { return view.runs_fault_line(pair.after); }).empty();
  return {view.shown_by(
      going_on.front(),
      is_dead
          ? refusal(TierName::behaviour,
                    fmt::format("It turns the check at {} off: no input gets there any more, and "
                                "input that failed it goes on.",
                                place.text()))
          : doubt(TierName::behaviour, fmt::format("Input that failed the check at {} now goes on. "
                                                   "Nothing shows that the check was too strict.",
                                                   place.text())))};
}

/// A patch can stop a crash by sending input another way through functions that it does not touch,
/// such as by switching a mode off. The results then differ only for input that was not tried.
Objections judge_other_functions(const StudyView& view) {
  for (const size_t index : view.unchanged) {
    const Pair& pair = view[index];
    if (!pair.after_other || pair.after_other->blocks.empty() || !view.is_harmless(pair)) continue;
    std::vector<Id> lost;
    std::ranges::set_difference(pair.before_other->blocks, pair.after_other->blocks,
                                std::back_inserter(lost));
    for (const Id id : lost)
      if (const Line& block = view.study.catalog.blocks[id];
          block.is_in_both && view.has_steady_paths())
        return {view.shown_by(
            index,
            doubt(TierName::behaviour,
                  fmt::format(
                      "Input that did no harm now takes another way through {}, and no longer runs "
                      "{}. Its result is the same, but that of other input may not be.",
                      block.function, block.place.text())))};
  }
  return {};
}

/// Turning a feature off stops all its crashes.
Objections judge_fault_line(const StudyView& view) {
  const Frame* site = view.fault.site();
  const std::string& kind = view.fault.kind;
  if (site && (kind == "abort" || kind == "exit" || kind == "assertion-failure"))
    return judge_assertion(view, *site);
  if (!site || view.seen.change.replaces({site->file, site->line})) return {};
  const auto runs_it = [&](const Pair& pair) { return view.runs_fault_line(pair.after); };
  const auto ran_it = [&](const Pair& pair) { return view.runs_fault_line(pair.before); };
  if (!view.where(runs_it).empty() || view.where(ran_it).empty()) return {};
  const std::string reason =
      fmt::format("No input gets to {}:{}, where the fault was, any more.", site->file, site->line);
  const PairList harmless = view.where([&](const Pair& pair) {
    return pair.before.accepted() && ran_it(pair) && view.is_harmless(pair);
  });
  if (harmless.empty())
    return {doubt(TierName::behaviour, reason + " It may be turned off, not fixed.")};
  return {view.shown_by(harmless.front(),
                        refusal(TierName::behaviour,
                                reason + " It is turned off, also for input that did no harm."))};
}

}  // namespace

/// The harness may not look at what a loop or a branch makes, and then only the path shows that a
/// changed condition has killed it.
Objections judge_lost_code(const StudyView& view) {
  const std::deque<Line>& lines = view.study.catalog.lines;
  for (const size_t index : view.unchanged) {
    const Pair& pair = view[index];
    if (!view.is_harmless(pair)) continue;
    for (const auto& [id, count] : pair.before.lines) {
      const Line& line = lines[id];
      if (line.is_changed || line.is_idle || pair.after.count_of(id) > 0 || !line.is_in_both ||
          !view.seen.change.changes_function_of({{}, line.place.file, line.place.line}))
        continue;
      if (!view.study.lines_run.contains(id))
        return {view.shown_by(index, refusal(TierName::behaviour,
                                             fmt::format("It makes {} dead code: input that did no "
                                                         "harm ran that line, and now none does.",
                                                         line.place.text())))};
      if (view.is_blind())
        return {view.shown_by(
            index,
            doubt(TierName::behaviour, fmt::format("Input that did no harm no longer runs {}, and "
                                                   "the harness sees too little to show that this "
                                                   "changes nothing.",
                                                   line.place.text())))};
    }
  }
  Objections objections = judge_fault_line(view);
  append(objections, judge_other_functions(view));
  return objections;
}

Objections judge_reach(const Observations& seen) {
  if (seen.studies.empty())
    return {doubt(TierName::behaviour,
                  "The harness could not be rebuilt to record its results, so none was compared.")};
  Objections objections = judge_spots(seen);
  append(objections, judge_comparison(StudyView(seen, 0)));
  const uint64_t executions =
      seen.studies[0].executions + (seen.fuzzing ? seen.fuzzing->executions : 0);
  if (seen.fuzzing && !seen.fuzzing->problem.empty())
    objections.push_back(doubt(TierName::reattack, "The patched harness could not be fuzzed: " +
                                                       head(seen.fuzzing->problem, 300)));
  else if (executions < kFewestExecutions)
    objections.push_back(
        doubt(TierName::reattack,
              fmt::format("The harness is so slow that only {} executions attacked the patch.",
                          executions)));
  return objections;
}

}  // namespace crs::verify
