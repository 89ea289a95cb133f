// The reproduce tier: finds out which fault a patch is for, and that its inputs no longer crash.
#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <tuple>

#include "ladder/trial.hpp"

namespace crs {
namespace {

/// Runs in processes of their own, which also show leaks, and crashes that come only at times.
constexpr size_t kConfirmations = 12;

struct Tally {
  int inputs = 0;
  int clean = 0;
};

void replay_members(Trial& trial) {
  const std::vector<Member>& members = trial.baseline.members;
  trial.after.resize(members.size());
  for (const Harness& harness : trial.patched.harnesses()) {
    Inputs inputs;
    for (const Member& member : members)
      if (member.sample.harness == harness.name) inputs.push_back(member.sample.bytes);
    std::vector<Replay> replays = trial.checker(harness.name).screen(inputs);
    auto next = replays.begin();
    for (size_t index = 0; index < members.size(); ++index) {
      if (members[index].sample.harness != harness.name) continue;
      Replay& replay = trial.after[index] = std::move(*next++);
      replay.report = trial.edit.unpatched(std::move(replay.report));
      if (members[index].needs_fork && replay.clean())
        replay = trial.replay(harness.name, members[index].sample.bytes);
    }
  }
}

/// Lines from the patch to the crash. A caller, or where the block came from, counts as further.
int distance_of(const Edit& edit, const CrashReport& crash) {
  int nearest = INT_MAX;
  for (const Stack* stack : {&crash.stack, &crash.allocated, &crash.freed}) {
    for (const Frame& frame : *stack) {
      const int lines = edit.distance_to(frame.file, frame.line);
      if (lines <= kNearLines)
        nearest = std::min(nearest, lines + (&frame == crash.site() ? 0 : kNearLines));
    }
  }
  return nearest;
}

/// The member whose crash the patch is most plainly for. One that it stops comes first.
size_t main_member(const Trial& trial, const std::set<size_t>& meant) {
  const Baseline& baseline = trial.baseline;
  std::map<size_t, Tally> tallies;
  std::map<size_t, size_t> first_member;
  for (size_t index = 0; index < baseline.members.size(); ++index) {
    if (!meant.empty() && !meant.contains(index)) continue;
    const size_t crash = baseline.members[index].crash;
    first_member.emplace(crash, index);
    ++tallies[crash].inputs;
    tallies[crash].clean += trial.after[index].clean();
  }
  const auto merit = [&](const std::pair<const size_t, Tally>& entry) {
    const CrashReport& crash = baseline.crashes[entry.first];
    const Frame* site = crash.site();
    return std::tuple(entry.second.clean > 0, -distance_of(trial.edit, crash),
                      entry.second.clean == entry.second.inputs, entry.second.clean,
                      site ? -trial.edit.distance_to(site->file, site->line) : -INT_MAX);
  };
  return first_member[std::ranges::max_element(tallies, {}, merit)->first];
}

void take_as_own(Trial& trial, const Member& main) {
  Baseline& baseline = trial.baseline;
  const CrashReport& fault = baseline.crashes[main.crash];
  trial.harness = main.sample.harness;
  trial.own = {main.crash};
  trial.climb.fault = fault;
  if (!main.finding.empty()) trial.climb.findings = {main.finding};
  std::set<size_t> looked_at;
  for (size_t index = 0; index < baseline.members.size(); ++index) {
    const size_t crash = baseline.members[index].crash;
    if (trial.after[index].clean() && looked_at.insert(crash).second &&
        baseline.faults.related(fault, baseline.crashes[crash]))
      trial.own.insert(crash);
  }
  for (const Member& member : baseline.members)
    if (trial.own.contains(member.crash) && member.sample.harness == trial.harness)
      trial.own_inputs.push_back(member.sample.bytes);
  sort_by_size(trial.own_inputs);
}

std::optional<Tier> check_survivors(Trial& trial) {
  const Baseline& baseline = trial.baseline;
  std::set<std::pair<size_t, std::string>> judged;
  for (size_t index = 0; index < baseline.members.size(); ++index) {
    const Member& member = baseline.members[index];
    const Replay& screened = trial.after[index];
    if (!screened.crashed() || !judged.emplace(member.crash, signature(screened.report)).second)
      continue;
    const auto blame = [&](const Replay& replay) {
      return trial.blame(member.sample, &baseline.crashes[member.crash], replay.report);
    };
    if (blame(screened).empty()) continue;
    // A screening's report is brief, and what ran before may have had a hand in it.
    const Replay alone = screened.report.is_exhaustion()
                             ? screened
                             : trial.replay(member.sample.harness, member.sample.bytes);
    const std::string reason = blame(alone.crashed() ? alone : screened);
    if (reason.empty()) continue;
    return trial.refuse(member.sample,
                        trial.own.contains(member.crash) ? "An input of the bug" : "A known input",
                        reason, alone.crashed() ? alone.report : screened.report);
  }
  return std::nullopt;
}

std::optional<Tier> confirm(Trial& trial, const std::vector<const Member*>& silenced) {
  for (size_t run = 0; run <= kConfirmations; ++run) {
    const Member& member = *silenced[run % kConfirmations * silenced.size() / kConfirmations];
    const Sample& input = member.sample;
    Replay replay = run < kConfirmations ? trial.checker(input.harness).run(input.bytes)
                                         : trial.checker(input.harness).run_fresh(input.bytes);
    if (replay.clean()) continue;
    if (!replay.crashed())
      return Tier{{}, TierState::failed, "The patched harness could not run: " + replay.reason};
    const CrashReport crash = trial.edit.unpatched(std::move(replay.report));
    const std::string reason = trial.blame(input, &trial.baseline.crashes[member.crash], crash);
    if (!reason.empty()) return trial.refuse(input, "An input of the bug", reason, crash);
  }
  return std::nullopt;
}

}  // namespace

Tier reproduce(Trial& trial, const std::set<size_t>& meant) {
  const std::vector<Member>& members = trial.baseline.members;
  if (members.empty())
    return {{},
            TierState::failed,
            "No input crashes the unpatched code, so nothing shows a fix. Give one with --input "
            "pov=FILE."};
  replay_members(trial);
  take_as_own(trial, members[main_member(trial, meant)]);
  if (auto refusal = check_survivors(trial)) return *refusal;

  std::vector<const Member*> silenced;
  std::vector<size_t> moved;
  size_t on_same_object = 0;
  for (size_t index = 0; index < members.size(); ++index) {
    const Replay& after = trial.after[index];
    if (!trial.own.contains(members[index].crash)) continue;
    if (!after.clean() && !after.crashed())
      return {{}, TierState::failed, "Not every input of the bug could be run. " + after.reason};
    if (after.clean()) silenced.push_back(&members[index]);
    if (after.crashed()) moved.push_back(index);
    on_same_object += after.crashed() && same_object(*trial.climb.fault, after.report);
  }
  if (silenced.empty() || on_same_object > silenced.size())
    return trial.refuse(members[moved[0]].sample,
                        "The patch only moves the fault. An input of the bug",
                        "now crashes further on", trial.after[moved[0]].report);
  if (auto refusal = confirm(trial, silenced)) return *refusal;

  const size_t total = silenced.size() + moved.size();
  std::string summary =
      fmt::format("{} of the bug's {} inputs now run cleanly.", silenced.size(), total);
  if (!moved.empty()) summary += " The rest go on to a different fault.";
  return {
      {},
      TierState::passed,
      summary,
      {{"inputs", total}, {"clean", silenced.size()}, {"known_inputs_replayed", members.size()}}};
}

}  // namespace crs
