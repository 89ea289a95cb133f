// What a patch that passed has fixed. It comes last, since the re-attack may find again a second
// bug whose known inputs the patch only happened to turn away.
#include <algorithm>

#include "ladder/trial.hpp"

namespace crs {
namespace {

constexpr int kMinimalLines = 8;

/// The crashes that some input no longer has, and that nothing was found to have with the patch.
std::set<size_t> closed_crashes(Trial& trial) {
  Baseline& baseline = trial.baseline;
  std::set<size_t> closed;
  for (size_t index = 0; index < baseline.members.size(); ++index)
    if (trial.after[index].clean()) closed.insert(baseline.members[index].crash);
  std::erase_if(closed, [&](size_t crash) {
    return !trial.own.contains(crash) &&
           std::ranges::any_of(trial.surviving, [&](const auto& other) {
             return baseline.faults.related(baseline.crashes[crash], other.second);
           });
  });
  return closed;
}

/// The smallest first.
std::vector<const Member*> now_clean(const Trial& trial) {
  std::vector<const Member*> clean;
  for (size_t index = 0; index < trial.after.size(); ++index)
    if (trial.after[index].clean()) clean.push_back(&trial.baseline.members[index]);
  std::ranges::sort(clean, {},
                    [](const Member* one) { return std::pair(one->sample.bytes.size(), one); });
  return clean;
}

/// One new test, or one old test made stricter, cannot be two fixes in one diff.
bool is_minimal(const Trial& trial, const std::set<size_t>& closed) {
  const Edit& edit = trial.edit;
  const int new_parts = 2 * edit.new_branches() + edit.new_uses("&&") + edit.new_uses("||");
  return std::ranges::includes(trial.own, closed) ||
         (edit.old_ranges(0).size() == 1 && new_parts <= 2 && edit.line_count() <= kMinimalLines);
}

std::string other_finding_with(Trial& trial, const CrashReport& crash) {
  Baseline& baseline = trial.baseline;
  std::set<size_t> looked_at;
  for (const Member& member : baseline.members)
    if (std::ranges::count(trial.climb.findings, member.finding) == 0 &&
        looked_at.insert(member.crash).second &&
        baseline.faults.same(baseline.crashes[member.crash], crash))
      return member.finding;
  return {};
}

void split_off(Trial& trial, const Member& member, const CrashReport& crash) {
  Faults& faults = trial.baseline.faults;
  const bool moved = !faults.same(trial.baseline.crashes[member.crash], crash);
  std::vector<SplitOff>& parts = trial.climb.split_off;
  auto part = std::ranges::find_if(parts, [&](const SplitOff& one) {
    return one.moved == moved && faults.related(one.crash, crash);
  });
  if (part == parts.end()) {
    const Replay full = trial.replay(member.sample.harness, member.sample.bytes);
    part = parts.insert(
        part, {{}, full.crashed() ? full.report : crash, other_finding_with(trial, crash), moved});
  }
  part->inputs.push_back(member.sample.artifact);
}

}  // namespace

void credit(Trial& trial) {
  const std::vector<Member>& members = trial.baseline.members;
  Climb& climb = trial.climb;
  const std::set<size_t> closed = closed_crashes(trial);
  // A patch that may have turned code off silences all the bugs in it, whatever their causes.
  climb.is_minimal = is_minimal(trial, closed) &&
                     (climb.kept_behaviour() || std::ranges::includes(trial.own, closed));
  for (const Member* member : now_clean(trial)) {
    const bool is_fixed = closed.contains(member->crash);
    if (!member->sample.artifact.empty())
      (is_fixed ? climb.silenced : climb.masked).push_back(member->sample.artifact);
    if (is_fixed && !member->finding.empty() &&
        std::ranges::count(climb.findings, member->finding) == 0)
      climb.findings.push_back(member->finding);
  }
  for (size_t index = 0; index < members.size(); ++index)
    if (trial.after[index].crashed() && !members[index].sample.artifact.empty() &&
        std::ranges::count(climb.findings, members[index].finding) > 0)
      split_off(trial, members[index], trial.after[index].report);
  // Inputs that show a fault without the patch come first: they make the better example of it.
  std::ranges::sort(climb.split_off, {}, [](const SplitOff& part) {
    return std::pair(part.moved, part.inputs.front());
  });
}

}  // namespace crs
