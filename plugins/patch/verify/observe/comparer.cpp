#include "verify/observe/comparer.hpp"

#include <algorithm>

#include "verify/observe/mutate.hpp"

namespace crs::verify {
namespace {

constexpr uint64_t kPatientSteps = 20'000'000;
constexpr uint64_t kFewestSteps = 60'000;
constexpr uint64_t kStepsOverSamples = 8;
constexpr double kPatientSeconds = 60;
constexpr size_t kGarbage = 64;
constexpr size_t kPairsOfACrash = 200;
/// Past this, a pair that shows nothing is not kept, so that more effort takes no more memory.
constexpr size_t kManyPairs = 50'000;

// Of each sort, in one examination.
constexpr size_t kMostChanged = 1500;
constexpr size_t kMostSilenced = 150;
constexpr size_t kMostControls = 240;
constexpr size_t kMostNewCrashes = 100;

constexpr size_t kStarvedInputs = 12;
constexpr uint32_t kStarvedAllocations = 6;

std::vector<std::string_view> inputs_of(const std::vector<Pair*>& pairs) {
  std::vector<std::string_view> inputs;
  for (const Pair* pair : pairs) inputs.push_back(pair->input);
  return inputs;
}

/// The samples and the known inputs, then others of all sizes.
void take_some(std::vector<Pair*> pairs, size_t count, std::vector<Pair*>& taken) {
  std::ranges::sort(pairs, {}, [](const Pair* pair) {
    return std::tuple(pair->origin, pair->input.size(), std::string_view(pair->input));
  });
  const size_t first = std::min(pairs.size(), count / 3);
  const size_t rest = std::min(pairs.size() - first, count - first);
  taken.insert(taken.end(), pairs.begin(), pairs.begin() + static_cast<long>(first));
  for (size_t index = 0; index < rest; ++index)
    taken.push_back(pairs[first + index * (pairs.size() - first) / rest]);
}

/// A test of the input's size has other operands once the input is cut.
bool is_decided_alike(const Run& a, const Run& b) {
  const auto outcome = [](const Comparison& one) { return std::pair(one.site, one.last); };
  return std::ranges::equal(a.comparisons, b.comparisons, {}, outcome, outcome);
}

/// A line with no code of its own, such as a declaration, runs when a neighbour does.
std::vector<Id> lines_near(const std::map<Place, Id>& lines, const Place& place,
                           const LineRange& function) {
  std::vector<Id> ids;
  const auto add = [&](const auto& entry) {
    const Place& at = entry.first;
    if (at.file == place.file && function.first <= at.line && at.line <= function.last)
      ids.push_back(entry.second);
  };
  const auto next = lines.lower_bound(place);
  if (next != lines.end()) add(*next);
  if (next != lines.begin()) add(*std::prev(next));
  return ids;
}

}  // namespace

Comparer::Comparer(Study& filled, const Change& change, const Build& unpatched,
                   const Build& patched)
    : study(filled),
      change_(change),
      cataloguer_(filled.catalog),
      before_(unpatched, change, false, cataloguer_),
      after_(patched, change, true, cataloguer_),
      steps_(kPatientSteps) {}

std::vector<Run> Comparer::run(Runner& side, const std::vector<std::string_view>& inputs,
                               RunMode mode) {
  mode.flags |= flags_;
  mode.steps = steps_;
  std::vector<Run> runs = side.run(inputs, mode);
  for (Run& one : runs) one.is_rejected = one.returned() && rejections_.fit(one);
  return runs;
}

std::vector<Pair> Comparer::try_patiently(const Inputs& inputs) {
  const RunMode mode{.flags = PROBE_PATIENT, .seconds = kPatientSeconds};
  std::vector<Run> before = run(before_, {inputs.begin(), inputs.end()}, mode);
  std::vector<Run> after = run(after_, {inputs.begin(), inputs.end()}, mode);
  std::vector<Pair> pairs;
  for (size_t index = 0; index < inputs.size(); ++index)
    pairs.push_back({{}, Pair::Origin::known, std::move(before[index]), std::move(after[index])});
  return pairs;
}

void Comparer::aim(const ChangedCode& code, const std::vector<CrashReport>& own,
                   const Inputs& samples) {
  std::vector<LineRange> changed, old_changed, faulty, new_faulty;
  for (const ChangedCode::Function& function : code.functions) changed.push_back(function.lines);
  for (const ChangedCode::Stretch& stretch : code.stretches)
    for (const Place& line : stretch.lines) changed.push_back({line.file, line.line, line.line});
  for (const LineRange& range : changed)
    old_changed.push_back({range.file, change_.unpatched(Place{range.file, range.first}).line,
                           change_.unpatched(Place{range.file, range.last}).line});
  for (const CrashReport& crash : own) {
    if (crash.kind == "stack-overflow") flags_ |= PROBE_REAL_STACK;
    const Frame* site = crash.site();
    if (!site) continue;
    const int line = change_.patched(Place{site->file, site->line}).line;
    faulty.push_back({site->file, site->line, site->line});
    new_faulty.push_back({site->file, line, line});
  }
  before_.focus_on(old_changed, faulty);
  after_.focus_on(changed, new_faulty);
  mark_spots(code);

  const RunMode mode{.seconds = kPatientSeconds / 10};
  const std::vector<Run> valid = run(before_, {samples.begin(), samples.end()}, mode);
  std::vector<uint64_t> steps;
  for (const Run& sample : valid)
    if (sample.returned()) steps.push_back(sample.steps);
  std::ranges::sort(steps);
  steps_ = kFewestSteps + (steps.empty() ? 0 : kStepsOverSamples * steps[steps.size() * 3 / 4]);
  const Inputs garbage = Mutator(1).garbage(kGarbage);
  std::vector<Run> invalid = run(before_, {garbage.begin(), garbage.end()}, mode);
  // When random bytes set off the fault itself, only the patched code can answer them.
  if (std::ranges::count_if(invalid, &Run::returned) < std::ssize(garbage) / 4)
    invalid = run(after_, {garbage.begin(), garbage.end()}, mode);
  rejections_ = RejectionSigns(invalid, valid);
  study.sees_errors = rejections_.are_known();
}

void Comparer::mark_spots(const ChangedCode& code) {
  const std::map<Place, Id>& lines = after_.lines();
  std::set<Id> old_ids;
  for (const auto& entry : before_.lines()) old_ids.insert(entry.second);
  for (const auto& [place, id] : lines) {
    Line& line = study.catalog.lines[id];
    line.is_in_both = old_ids.contains(id);
    line.is_refusal = code.refusals.contains(place);
    line.is_idle = code.idle.contains(place);
    if (code.exits.contains(place)) line.exit = code.exits.at(place);
  }
  for (const ChangedCode::Stretch& stretch : code.stretches) {
    Spot spot{stretch.place, stretch.is_compiled ? Spot::State::built : Spot::State::not_compiled};
    for (const Place& place : stretch.lines) {
      const auto line = lines.find(place);
      if (line == lines.end()) continue;
      spot.lines.push_back(line->second);
      // The use of a changed macro is changed code, though its text is the same.
      if (!stretch.function) study.catalog.lines[line->second].is_changed = true;
    }
    if (spot.lines.empty() && stretch.function)
      spot.lines = lines_near(lines, stretch.place, *stretch.function);
    if (spot.lines.empty() && stretch.function) spot.state = Spot::State::not_linked;
    if (!spot.lines.empty() || spot.state != Spot::State::built) study.spots.push_back(spot);
  }
}

bool Comparer::is_worth_pairing(const Run& after, Pair::Origin origin) {
  if (after.end == Run::End::not_run) return false;
  if (origin != Pair::Origin::made) return true;
  if (!after.crashed()) return after.returned() && (after.is_novel || study.runs_change(after));
  // Another bug's crashes would crowd out the rest, and its hangs are slow.
  const size_t most = study.runs_change(after) ? kPairsOfACrash : kPairsOfACrash / 20;
  return pairs_by_crash_[after.crash] < most && ++pairs_by_crash_[after.crash];
}

std::vector<Comparer::Tried> Comparer::add(const Inputs& inputs, Pair::Origin origin,
                                           double seconds) {
  const RunMode mode{.flags = origin == Pair::Origin::known ? uint32_t{PROBE_PATIENT} : 0U,
                     .seconds = seconds / 2};
  std::vector<Tried> tried;
  std::vector<size_t> chosen;
  std::vector<std::string_view> chosen_inputs;
  for (Run& after : run(after_, {inputs.begin(), inputs.end()}, mode)) {
    const std::string& input = inputs[tried.size()];
    study.executions += after.end != Run::End::not_run;
    if (after.returned())
      for (const auto& line : after.lines) study.lines_run.insert(line.first);
    if (is_worth_pairing(after, origin) && paired_.insert(std::hash<std::string>()(input)).second) {
      chosen.push_back(tried.size());
      chosen_inputs.push_back(input);
    }
    tried.push_back({std::move(after), {}});
  }
  std::vector<Run> before = run(before_, chosen_inputs, mode);
  for (size_t index = 0; index < chosen.size(); ++index) {
    Tried& one = tried[chosen[index]];
    const bool is_dull =
        before[index].returned() && !before[index].differs_from(one.after) && !one.after.is_novel;
    if (before[index].end == Run::End::not_run || (is_dull && study.pairs.size() > kManyPairs))
      continue;
    one.pair = study.pairs.size();
    study.pairs.push_back({inputs[chosen[index]], origin, std::move(before[index]), one.after});
  }
  return tried;
}

void Comparer::run_other_layout(const std::vector<Pair*>& pairs, RunMode mode) {
  mode.layout = Layout::other;
  std::vector<Run> before = run(before_, inputs_of(pairs), mode);
  std::vector<Run> after = run(after_, inputs_of(pairs), mode);
  for (size_t index = 0; index < pairs.size(); ++index) {
    if (before[index].end == Run::End::not_run || after[index].end == Run::End::not_run) continue;
    pairs[index]->before_other = std::move(before[index]);
    pairs[index]->after_other = std::move(after[index]);
  }
}

void Comparer::run_with_slack(const std::vector<Pair*>& pairs, RunMode mode) {
  mode.flags |= PROBE_SLACK;
  for (Pair* pair : pairs) pair->with_slack.clear();
  for (const Layout layout : {Layout::usual, Layout::other}) {
    mode.layout = layout;
    std::vector<Run> runs = run(before_, inputs_of(pairs), mode);
    for (size_t index = 0; index < pairs.size(); ++index)
      pairs[index]->with_slack.push_back(std::move(runs[index]));
  }
}

void Comparer::cut_at_terminators(std::vector<Pair*> pairs, RunMode mode) {
  // A harness may take its first byte for a choice.
  const auto end_of = [](const Pair* pair) { return pair->input.find('\0', 1); };
  std::erase_if(pairs, [&](const Pair* pair) { return end_of(pair) == std::string::npos; });
  std::vector<std::string_view> cut;
  for (const Pair* pair : pairs)
    cut.push_back(std::string_view(pair->input).substr(0, end_of(pair)));
  const std::vector<Run> before = run(before_, cut, mode), after = run(after_, cut, mode);
  for (size_t index = 0; index < pairs.size(); ++index) {
    const Run& whole = pairs[index]->after;
    pairs[index]->passes_terminator =
        before[index].crashed() && after[index].returned() && after[index].calls == whole.calls &&
        after[index].lines == whole.lines && is_decided_alike(after[index], whole);
  }
}

void Comparer::examine(double seconds) {
  std::vector<Pair*> changed, other_data, controls, crashing, silenced[2];
  for (; examined_ < study.pairs.size(); ++examined_) {
    Pair& pair = study.pairs[examined_];
    if (pair.before.returned() && pair.after.returned())
      (pair.before.differs_from(pair.after)                             ? changed
       : pair.after.accepted() && pair.after.lacks_data_of(pair.before) ? other_data
                                                                        : controls)
          .push_back(&pair);
    else if (pair.after.returned() && pair.before.crashed())
      silenced[pair.after.is_rejected].push_back(&pair);
    else if (pair.after.crashed() &&
             !(pair.before.crashed() && pair.before.crash == pair.after.crash))
      crashing.push_back(&pair);
  }
  std::vector<Pair*> chosen;
  for (const std::vector<Pair*>& some : silenced) take_some(some, kMostSilenced, chosen);
  take_some(crashing, kMostNewCrashes, chosen);
  std::vector<Pair*> crashed = chosen;
  std::erase_if(crashed, [&](const Pair* pair) {
    return !pair->before.crashed() || !study.crash_of(pair->before).report.object;
  });
  // One of each path says as much as all.
  std::set<uint64_t> paths;
  std::erase_if(controls, [&](const Pair* pair) {
    return pair->origin == Pair::Origin::made &&
           (pair->before.is_rejected || !paths.insert(pair->before.path).second);
  });
  take_some(controls, kMostControls, chosen);
  take_some(other_data, kMostControls, chosen);
  run_other_layout(chosen, {.seconds = seconds / 6});
  run_with_slack(crashed, {.seconds = seconds / 6});
  chosen.clear();
  take_some(changed, kMostChanged, chosen);
  cut_at_terminators(chosen, {.seconds = seconds / 6});
  run_other_layout(chosen, {.seconds = seconds / 6});
}

void Comparer::fail_allocations() {
  const auto has_run = [&](const Spot& spot) {
    return spot.lines.empty() ||
           std::ranges::any_of(spot.lines, [&](Id line) { return study.lines_run.contains(line); });
  };
  if (std::ranges::all_of(study.spots, has_run)) return;
  std::map<std::vector<uint32_t>, std::string_view> by_branches;
  for (const Pair& pair : study.pairs)
    if (pair.after.returned() && study.runs_change(pair.after))
      by_branches.emplace(pair.after.branches, pair.input);
  std::vector<std::string_view> inputs;
  for (const auto& entry : by_branches) inputs.push_back(entry.second);
  inputs = spread(inputs, kStarvedInputs);
  for (uint32_t nth = 1; nth <= kStarvedAllocations; ++nth)
    for (const Run& after : run(after_, inputs, {.failing_allocation = nth, .seconds = 1}))
      if (after.returned())
        for (const auto& line : after.lines) study.lines_run.insert(line.first);
}

void Comparer::run_alone(Pair& pair) {
  const RunMode mode{
      .flags = PROBE_ALONE | (pair.origin == Pair::Origin::known ? uint32_t{PROBE_PATIENT} : 0U),
      .seconds = kPatientSeconds};
  pair.before = run(before_, {pair.input}, mode)[0];
  pair.after = run(after_, {pair.input}, mode)[0];
  run_other_layout({&pair}, mode);
  cut_at_terminators({&pair}, mode);
  if (!pair.with_slack.empty()) run_with_slack({&pair}, mode);
  pair.ran_alone = true;
}

}  // namespace crs::verify
