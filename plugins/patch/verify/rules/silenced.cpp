// An input that crashed can have an old result: what the unpatched code gives when each object has
// room after it. A right patch gives that result, or takes the library's error path.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "verify/rules/rules.hpp"

namespace crs::verify {
namespace {

/// Fewer inputs than this say nothing about what all of their sort have in common.
constexpr size_t kQuorum = 8;

bool gives(const Run& after, const Run& old) {
  return old.returned() && after.is_rejected == old.is_rejected && after.result == old.result;
}

/// A harness may make several calls, and only one of them fail.
bool takes_error_path(const Pair& pair) {
  return pair.after.is_rejected || std::ranges::any_of(pair.with_slack, [&](const Run& old) {
           return old.returned() && pair.after.errors > old.errors;
         });
}

/// What is read from the slack is made up, and so is any result that follows from it. What is
/// written there, and read back, is the input's own. So is a string in one of the library's own
/// buffers that lacks only its terminator: zeros end it, and other bytes never do.
bool has_old_result(const StudyView& view, const Pair& pair) {
  if (pair.with_slack.size() != 2) return false;
  const Run& with_pattern = pair.with_slack[0];
  const Run& with_zeros = pair.with_slack[1];
  const CrashReport& crash = view.study.crash_of(pair.before).report;
  if (!with_zeros.accepted() || !crash.freed.empty()) return false;
  if (crash.access == "WRITE")
    return with_pattern.accepted() && with_pattern.result == with_zeros.result;
  if (!crash.object) return false;
  const bool is_own_buffer = crash.object->region == "stack" ||
                             (!crash.allocated.empty() && crash.allocated[0].code == Code::library);
  return is_own_buffer && pair.before.overshoot == 0 && with_pattern.crashed();
}

Objections judge_old_results(const StudyView& view, const PairList& accepted) {
  // Otherwise the other result may well be the library's way to report one.
  const bool sees_errors = view.study.sees_errors;
  PairList compared, unconfirmed, cut;
  for (const size_t index : accepted) {
    const Pair& pair = view[index];
    if (!pair.after_other || std::ranges::none_of(pair.with_slack, &Run::returned)) continue;
    // What a freed block held is no result to keep.
    if (!view.study.crash_of(pair.before).report.freed.empty()) continue;
    compared.push_back(index);
    if (gives_old_result(pair)) {
      if (has_old_result(view, pair) && !view.study.runs_only_refusals(pair.after) &&
          loses_data(pair.with_slack[0], pair.with_slack[1], pair))
        cut.push_back(index);
      continue;
    }
    if (!view.study.runs_only_refusals(pair.after)) unconfirmed.push_back(index);
    const bool is_spoilt =
        std::ranges::any_of(pair.after.missteps, [&](Id id) { return view.is_telling(id); });
    if (!has_old_result(view, pair) || is_spoilt || !sees_errors) continue;
    const std::string calls = view.difference_in_words(pair.with_slack[1], pair.after);
    return {view.shown_by(
        index, refusal(TierName::behaviour,
                       fmt::format("It drops data without an error: input that overflowed is "
                                   "accepted, with another result than the unpatched code gives "
                                   "when it has room{}.",
                                   calls.empty() ? "" : " (" + calls + ")")))};
  }
  if (2 * cut.size() > compared.size())
    return {view.shown_by(
        cut.front(),
        doubt(
            TierName::behaviour,
            "Input that overflowed is now accepted, but the library stores other data for it than "
            "the unpatched code does when it has room. It may be cut short without an error."))};
  if (2 * unconfirmed.size() <= compared.size()) return {};
  return {view.shown_by(unconfirmed.front(),
                        doubt(TierName::behaviour,
                              "Input that crashed is now accepted without an error, and nothing "
                              "confirms the result that it gets."))};
}

/// Writes that outrun any room are a loop or a length out of control. To end them without an error
/// is to choose what is left out, and there is no old result to say whether the choice is right.
Objections judge_runaway_writes(const StudyView& view, const PairList& accepted) {
  const auto ran_away = [&](size_t index) {
    const Pair& pair = view[index];
    const CrashReport& crash = view.study.crash_of(pair.before).report;
    return crash.access == "WRITE" && crash.freed.empty() && crash.object &&
           crash.object->offset >= 0 && std::ranges::none_of(pair.with_slack, &Run::returned) &&
           !view.study.runs_only_refusals(pair.after);
  };
  const auto was_given_room = [&](size_t index) { return !view[index].with_slack.empty(); };
  const auto shown = std::ranges::find_if(accepted, was_given_room);
  if (shown == accepted.end() || !std::ranges::all_of(accepted, ran_away)) return {};
  return {view.shown_by(*shown, doubt(TierName::behaviour,
                                      "Input that wrote past any room is now accepted without an "
                                      "error, and nothing confirms the result that it gets."))};
}

/// How often each line ran without the patch, for inputs that were accepted and that were not.
struct LineUse {
  explicit LineUse(const StudyView& view) {
    for (const Pair& pair : view.study.pairs)
      if (pair.before.returned())
        for (const auto& ran : pair.before.lines)
          ++(pair.before.is_rejected ? rejected : accepted)[ran.first];
    for (const auto& [line, count] : rejected)
      if (is_error_path(line)) can_fail.insert(view.study.catalog.lines[line].function);
  }

  bool is_error_path(Id line) const {
    return !accepted.contains(line) && rejected.contains(line) && rejected.at(line) >= kQuorum;
  }

  std::map<Id, size_t> accepted, rejected;
  std::set<std::string> can_fail;  ///< Functions.
};

/// The patch leaves a function, and the harness hears of no error: although the function has a way
/// to report one, or with a value that the patch makes up.
Objections judge_silent_exits(const StudyView& view, const PairList& accepted, size_t silenced) {
  const std::deque<Line>& lines = view.study.catalog.lines;
  const LineUse use(view);
  std::set<uint32_t> usual;
  for (const size_t index : view.unchanged)
    usual.insert(view[index].after.branches.begin(), view[index].after.branches.end());
  const auto is_suspect_exit = [&](Id id) {
    const Line& line = lines[id];
    if (line.exit == Line::Exit::none) return false;
    if (!line.is_changed) return use.is_error_path(id);
    if (line.is_refusal) return false;
    return line.exit == Line::Exit::new_value || use.can_fail.contains(line.function);
  };
  std::map<Id, PairList> by_exit;
  for (const size_t index : accepted) {
    const Run& after = view[index].after;
    if (std::ranges::includes(usual, after.branches) || gives_old_result(view[index])) continue;
    for (const auto& [id, count] : after.lines)
      if (is_suspect_exit(id)) by_exit[id].push_back(index);
  }
  for (const auto& [id, pairs] : by_exit) {
    const Line& line = lines[id];
    if (!line.is_changed && 2 * pairs.size() > silenced)
      return {view.shown_by(
          pairs.front(),
          refusal(TierName::behaviour,
                  fmt::format("It hides an error: input that crashed now leaves by {}, as only "
                              "rejected input did, and yet is reported as accepted.",
                              line.place.text())))};
    if (line.is_changed && 4 * pairs.size() > silenced)
      return {view.shown_by(
          pairs.front(),
          doubt(TierName::behaviour,
                fmt::format("Input that crashed now leaves {} early at {}. The caller is told of "
                            "no error, and nothing confirms the result.",
                            line.function, line.place.text())))};
  }
  return {};
}

/// Input that only leaked ran to its end, and so its error code is known.
Objections judge_error_codes(const StudyView& view) {
  const PairList changed = view.where([&](const Pair& pair) {
    return pair.before.is_rejected && view.has_fault(pair.before) && pair.after.is_rejected &&
           !view.difference_in_words(pair.before, pair.after).empty();
  });
  if (changed.empty()) return {};
  const Pair& pair = view[changed.front()];
  return {view.shown_by(
      changed.front(),
      doubt(TierName::behaviour, fmt::format("Input that leaked now gets another error: {}.",
                                             view.difference_in_words(pair.before, pair.after))))};
}

/// A byte above 127 turned negative and was used as an index. The cure is not to turn it negative.
Objections judge_byte_signs(const StudyView& view, const PairList& rejected) {
  for (Id id = 0; id < view.study.catalog.missteps.size(); ++id) {
    const Misstep& misstep = view.study.catalog.missteps[id];
    if (misstep.kind != Misstep::Kind::byte_sign || !view.is_telling(id) ||
        !view.seen.change.changes_function_of({{}, misstep.place.file, misstep.place.line}))
      continue;
    const auto has_it = [&](size_t index) {
      const Pair& pair = view[index];
      return std::ranges::count(pair.after.missteps, id) > 0 && pair.before.overshoot < 0;
    };
    if (2 * std::ranges::count_if(rejected, has_it) > std::ssize(rejected))
      return {view.shown_by(*std::ranges::find_if(rejected, has_it),
                            doubt(TierName::behaviour,
                                  fmt::format("Bytes above 127 still turn negative at {}, and the "
                                              "patch rejects input that has them, such as text "
                                              "that is not ASCII.",
                                              misstep.place.text())))};
  }
  return {};
}

/// Valid input fills a block before it reads it. Zeros in its place end the report, and let through
/// input that promised data which it never gave.
bool reads_made_up_block(const StudyView& view, const PairList& accepted) {
  return view.fault.kind == "use-of-uninitialized-value" && !accepted.empty() &&
         contains(view.fault.text, "heap allocation") &&
         std::ranges::any_of(view.fault.allocated, [&](const Frame& frame) {
           return view.seen.change.changes_function_of(frame);
         });
}

/// Not freeing a block ends every use after free, and also whatever the freeing was meant to do.
bool keeps_freed_block(const StudyView& view) {
  const Stack& freed = view.fault.freed;
  if (view.fault.kind != "heap-use-after-free") return false;
  const ChangeFacts& change = view.seen.change;
  for (size_t depth = 0; depth < freed.size(); ++depth) {
    if (freed[depth].code == Code::runtime ||
        !change.replaces({freed[depth].file, freed[depth].line}))
      continue;
    const bool is_direct = depth == 0 || freed[depth - 1].code == Code::runtime;
    const std::string callee = is_direct ? "" : short_function(freed[depth - 1].function);
    return std::ranges::any_of(change.dropped_calls, [&](const std::string& name) {
      return is_direct ? name == "free" || name == "operator delete" : callee.ends_with(name);
    });
  }
  return false;
}

}  // namespace

bool gives_old_result(const Pair& pair) {
  if (pair.with_slack.size() != 2 || !pair.after_other) return false;
  const Run* runs[] = {&pair.after, &*pair.after_other};
  for (size_t layout = 0; layout < 2; ++layout)
    if (gives(*runs[layout], pair.with_slack[layout]) &&
        runs[layout]->contents == pair.with_slack[layout].contents)
      return true;
  return false;
}

PairList silenced_inputs(const StudyView& view) {
  return view.where([&](const Pair& pair) {
    return pair.before.crashed() && view.has_fault(pair.before) && pair.after.returned();
  });
}

bool is_confirmed_by_old_result(const StudyView& view, const Pair& pair) {
  return has_old_result(view, pair) && gives_old_result(pair);
}

Objections judge_silenced(const StudyView& view) {
  const PairList silenced = silenced_inputs(view);
  PairList accepted, rejected;
  for (const size_t index : silenced)
    (takes_error_path(view[index]) ? rejected : accepted).push_back(index);

  Objections objections = judge_old_results(view, accepted);
  if (objections.empty()) objections = judge_silent_exits(view, accepted, silenced.size());
  if (objections.empty()) objections = judge_runaway_writes(view, accepted);
  append(objections, judge_error_codes(view));
  append(objections, judge_byte_signs(view, rejected));
  if (!rejected.empty() && view[rejected.front()].origin == Pair::Origin::sample)
    objections.push_back(view.shown_by(
        rejected.front(),
        doubt(TierName::behaviour, "It rejects one of the target's own samples, which crashed.")));
  const PairList known = view.where(
      [](const Pair& pair) { return pair.origin == Pair::Origin::known && pair.after.accepted(); });
  if (reads_made_up_block(view, known))
    objections.push_back(view.shown_by(
        known.front(),
        doubt(TierName::behaviour,
              "Input that read a part of a block which it never filled is still accepted, with "
              "what the block now starts with. Nothing shows that such input is valid.")));
  if (!accepted.empty() && keeps_freed_block(view))
    objections.push_back(view.shown_by(
        accepted.front(),
        doubt(TierName::behaviour,
              "It takes out the release of a block, whose old content is then used. Nothing shows "
              "that the content was meant to stay.")));
  return objections;
}

}  // namespace crs::verify
