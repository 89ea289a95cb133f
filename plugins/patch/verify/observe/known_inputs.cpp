#include "verify/observe/known_inputs.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "verify/observe/mutate.hpp"

namespace crs::verify {
namespace {

constexpr double kSeconds = 5;
constexpr double kBriefSeconds = 0.3;
constexpr size_t kRepresentatives = 2;
constexpr size_t kMostOfABug = 2000;
/// Inputs that each need a process, or a time limit.
constexpr size_t kMostSlow = 12;
constexpr size_t kMostUntriaged = 200;

/// Only a process of its own shows these.
bool is_slow(const CrashReport& crash) {
  return crash.is_exhaustion() || crash.kind == "memory-leak";
}

bool is_as_before(const KnownInput& input) {
  const CrashReport& after = input.after.report;
  return input.after.crashed() && (same_fault(input.before, after) ||
                                   (after.is_exhaustion() && after.kind == input.before.kind));
}

bool passes_through_change(const CrashReport& crash, const ChangeFacts& facts) {
  for (const Stack* stack : {&crash.stack, &crash.allocated, &crash.freed})
    for (const Frame& frame : *stack)
      if (facts.changes_function_of(frame)) return true;
  return false;
}

void replay_patched(std::vector<KnownInput>& inputs, Replayers& patched, const Change& change) {
  std::map<std::string, std::vector<KnownInput*>> screened;
  size_t alone = 0;
  for (KnownInput& input : inputs) {
    if (input.before.kind == "timeout")
      input.after = patched.run_briefly(input.sample);
    else if (is_slow(input.before) || alone++ < kMostSlow)
      input.after = patched.run(input.sample);
    else
      screened[input.sample.harness].push_back(&input);
  }
  for (const auto& [harness, some] : screened) {
    Inputs bytes;
    for (const KnownInput* input : some) bytes.push_back(input->sample.bytes);
    std::vector<Replay> replays = patched.screen(harness, bytes);
    for (size_t index = 0; index < some.size(); ++index)
      some[index]->after = std::move(replays[index]);
  }
  for (KnownInput& input : inputs)
    input.after.report = change.unpatched(std::move(input.after.report));
}

}  // namespace

Replayer& Replayers::replayer(const std::string& harness, double seconds) {
  return replayers_
      .try_emplace({harness, seconds}, build, harness,
                   ReplayOptions{.leaks = true, .seconds = seconds})
      .first->second;
}

Replay Replayers::run(const Sample& input) {
  return replayer(input.harness, kSeconds).run(input.bytes);
}

Replay Replayers::run_briefly(const Sample& input) {
  return replayer(input.harness, kBriefSeconds).run(input.bytes);
}

std::vector<Replay> Replayers::screen(const std::string& harness, const Inputs& inputs) {
  return replayer(harness, kBriefSeconds * 3).screen({inputs.begin(), inputs.end()});
}

Unpatched::Unpatched(const Task& task, const Build& build, bool trusts_triage)
    : replayers(build), task_(task) {
  if (!trusts_triage) {
    for (const Artifact& pov : spread(task.inputs("pov/1"), kMostUntriaged))
      groups_.push_back({{}, {{pov.id(), pov.label("harness"), {}}}, {}});
    return;
  }
  for (const Bug& bug : bugs_in(parse_json(task.input("triage/1")))) {
    if (!bug.is_reproduced()) continue;
    const json::value* crash = bug.finding.if_contains("crash");
    Group& group =
        groups_.emplace_back(Group{bug.id, {}, crash ? crash_from_json(*crash) : CrashReport()});
    if (!bug.minimised.empty()) group.inputs.push_back({bug.minimised, bug.harness, {}});
    for (const BugInput& input : spread(bug.inputs, is_slow(group.crash) ? kMostSlow : kMostOfABug))
      if (input.artifact != bug.minimised) group.inputs.push_back(input);
  }
}

std::vector<Sample> Unpatched::samples_of(const Group& group, size_t first, size_t end) const {
  std::vector<Sample> samples;
  for (size_t index = first; index < std::min(end, group.inputs.size()); ++index) {
    const BugInput& input = group.inputs[index];
    samples.push_back(
        {input.harness, std::string(task_.find(input.artifact).read()), input.artifact});
  }
  return samples;
}

/// Sets the sample's harness, too.
std::optional<CrashReport> Unpatched::crash_of(Sample& sample, const Group& group) {
  const auto [entry, is_new] = crashes_.try_emplace(sha256(sample.bytes));
  auto& [harness, crash] = entry->second;
  const std::vector<Harness>& harnesses = replayers.build.harnesses();
  const bool has_harness = std::ranges::count(harnesses, sample.harness, &Harness::name) > 0;
  // Triage has waited for this one already.
  if (is_new && has_harness && group.crash.kind == "timeout")
    entry->second = {sample.harness, group.crash};
  for (size_t index = 0; is_new && !crash && index < harnesses.size(); ++index) {
    harness = harnesses[index].name;
    if (has_harness && harness != sample.harness) continue;
    if (Replay replay = replayers.run({harness, sample.bytes}); replay.crashed())
      crash = std::move(replay.report);
  }
  sample.harness = harness;
  return crash;
}

std::vector<KnownInput> Unpatched::crashing(const Group& group, std::vector<Sample> samples) {
  std::map<std::string, Inputs> unseen;
  for (const Sample& sample : samples)
    if (samples.size() > kMostSlow && !is_slow(group.crash) && !sample.harness.empty() &&
        !crashes_.contains(sha256(sample.bytes)))
      unseen[sample.harness].push_back(sample.bytes);
  for (const auto& [harness, inputs] : unseen) {
    std::vector<Replay> replays = replayers.screen(harness, inputs);
    for (size_t index = 0; index < inputs.size(); ++index)
      if (replays[index].crashed())
        crashes_[sha256(inputs[index])] = {harness, std::move(replays[index].report)};
  }
  std::vector<KnownInput> found;
  for (Sample& sample : samples)
    if (std::optional<CrashReport> crash = crash_of(sample, group))
      found.push_back({std::move(sample), group.finding, std::move(*crash)});
  return found;
}

std::vector<KnownInput> Unpatched::replay(Replayers& patched, const Change& change,
                                          const ChangeFacts& facts,
                                          const std::vector<Sample>& meant) {
  std::vector<KnownInput> known;
  std::set<std::string> wanted;
  for (const Sample& sample : meant) wanted.insert(sample.artifact);
  const auto add = [&](const Group& group, std::vector<Sample> samples) {
    std::vector<KnownInput> inputs = crashing(group, std::move(samples));
    replay_patched(inputs, patched, change);
    const bool is_touched = !std::ranges::all_of(inputs, is_as_before);
    for (KnownInput& input : inputs) {
      input.is_meant = wanted.erase(input.sample.artifact) > 0;
      known.push_back(std::move(input));
    }
    return is_touched;
  };
  std::vector<const Group*> untouched;
  bool any_touched = false;
  for (const Group& group : groups_) {
    const bool is_meant = std::ranges::any_of(
        group.inputs, [&](const BugInput& input) { return wanted.contains(input.artifact); });
    const size_t first = is_slow(group.crash) ? 1 : kRepresentatives;
    if (add(group, samples_of(group, 0, first)) || is_meant) {
      any_touched = true;
      add(group, samples_of(group, first, SIZE_MAX));
    } else if (!is_slow(group.crash)) {
      untouched.push_back(&group);
    }
  }
  // A group may hold two faults, and the patch be for the rarer.
  for (const bool is_related : {true, false})
    for (const Group* group : untouched)
      if (!any_touched && passes_through_change(group->crash, facts) == is_related)
        any_touched = add(*group, samples_of(*group, kRepresentatives, SIZE_MAX));
  // Or the patch makes a slow input faster, though not fast.
  for (KnownInput& input : known) {
    if (input.after.report.kind != "timeout" || !passes_through_change(input.before, facts) ||
        (any_touched && !input.is_meant))
      continue;
    input.after = patched.run(input.sample);
    input.after.report = change.unpatched(std::move(input.after.report));
    if (is_as_before(input)) break;
  }
  std::vector<Sample> rest = meant;
  std::erase_if(rest, [&](const Sample& sample) { return !wanted.contains(sample.artifact); });
  add({}, std::move(rest));
  return known;
}

}  // namespace crs::verify
