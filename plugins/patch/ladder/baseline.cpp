#include "ladder/baseline.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

constexpr size_t kLargestInput = size_t{1} << 20;
constexpr size_t kMostCorpus = 4000;
constexpr size_t kGrowthExecutions = 15000;
constexpr size_t kGarbage = 64;
constexpr size_t kLeakSamples = 8;

std::string key_of(const Sample& sample) {
  return sample.artifact.empty() ? sha256(sample.bytes) : sample.artifact;
}

/// The answers that more than `share` of the runs have.
Answers common_answers(const std::vector<const Observation*>& runs, double share) {
  const auto total = std::ranges::count_if(runs, &Observation::returned);
  Answers common = {};
  for (size_t site = 0; site < common.size(); ++site) {
    for (const Answer answer : {kNegative, kZero, kPositive, kNoObject}) {
      const auto has = [&](const Observation* run) { return (run->answers[site] & answer) != 0; };
      if (static_cast<double>(std::ranges::count_if(runs, has)) >
          share * static_cast<double>(total))
        common[site] |= answer;
    }
  }
  return common;
}

}  // namespace

Inputs read_inputs(const fs::path& folder) {
  Inputs inputs;
  if (!fs::is_directory(folder)) return inputs;
  for (const std::string& name : spread(files_below(folder), kMostCorpus))
    if (auto bytes = read_inside(folder, name, kLargestInput)) inputs.push_back(std::move(*bytes));
  return inputs;
}

void write_inputs(const fs::path& folder, const Inputs& inputs) {
  for (size_t index = 0; index < inputs.size(); ++index)
    write_file(folder / std::to_string(index), inputs[index]);
}

Station::Station(Baseline& baseline, std::string harness)
    : baseline_(baseline),
      harness_(std::move(harness)),
      checker_(baseline.build, baseline.plain_build, harness_) {
  seeds = read_inputs(baseline.build.seeds(baseline.build.harness(harness_)));
  for (const Artifact& shard : baseline.task.inputs("corpus/1"))
    for (std::string& input : read_inputs(shard.path() / harness_))
      corpus.push_back(std::move(input));
  sort_by_size(corpus);
  corpus = spread(corpus, kMostCorpus);
}

Watcher& Station::watcher() {
  const Build& build = baseline_.build;
  for (const bool sees_calls : {true, false}) {
    if (watcher_) break;
    try {
      const Variant variant = Watcher::variant(build, build.harness(harness_), sees_calls);
      watcher_ = std::make_unique<Watcher>(build.rebuild(variant), true);
      variant_ = variant;
    } catch (const Error& error) {
      baseline_.task.warn("the ladder sees less of " + harness_ + ": " + error.what());
    }
  }
  if (!watcher_) watcher_ = watch(build);
  return *watcher_;
}

std::unique_ptr<Watcher> Station::watch(const Build& patched) {
  return std::make_unique<Watcher>(
      patched.rebuild(variant_.value_or(Variant{.harnesses = {harness_}})), variant_.has_value());
}

std::vector<const Observation*> Station::observe(const Inputs& inputs) {
  Inputs unseen;
  for (const std::string& input : inputs)
    if (observed_[input].end == Observation::End::not_run) unseen.push_back(input);
  std::vector<Observation> fresh = watcher().observe(unseen);
  for (size_t index = 0; index < unseen.size(); ++index)
    observed_[unseen[index]] = std::move(fresh[index]);
  std::vector<const Observation*> found;
  found.reserve(inputs.size());
  for (const std::string& input : inputs) found.push_back(&observed_[input]);
  return found;
}

/// A rejection is what garbage usually gets from some call, and valid input does not.
Answers Station::learn_rejections() {
  Answers marks = common_answers(observe(Mutator(1).garbage(kGarbage)), 0.5);
  const std::vector<const Observation*> valid = observe(seeds);
  const Answers usual = common_answers(valid, 0.49);
  // With no valid input to go by, zero and one could each mean success.
  const bool has_valid = std::ranges::any_of(valid, &Observation::returned);
  for (size_t site = 0; site < marks.size(); ++site)
    marks[site] &= has_valid ? ~usual[site] : kNegative | kNoObject;
  return marks;
}

bool Station::is_rejected(const Observation& observation) {
  if (!rejections_) rejections_ = learn_rejections();
  const uint8_t* marks = rejections_->data();
  const uint8_t* answers = observation.answers.data();
  for (size_t site = 0; site < sizeof(Answers); ++site)
    if (marks[site] & answers[site]) return true;
  return false;
}

void Station::grow(const std::vector<LineRange>& ranges) {
  bool is_new = false;
  for (const LineRange& range : ranges)
    is_new |= grown_.emplace(range.file, range.first / kNearLines).second;
  if (!is_new) return;

  const TemporaryFolder folder(baseline_.task.scratch());
  write_inputs(folder / "start", corpus);
  const FuzzResult result = watcher().fuzzer().run(
      {.corpus = folder / "grown",
       .seeds = {folder / "start"},
       .seconds = static_cast<double>(baseline_.scaled(40)) + 20,
       .executions = corpus.size() + baseline_.scaled(kGrowthExecutions),
       .random_seed = baseline_.random_seed,
       .focus = ranges,
       .timeout_seconds = 2,
       .crashes_per_site = 2,
       .on_crash = [](const FuzzCrash& crash) { return crash.kind == "crash"; }});
  for (std::string& input : read_inputs(folder / "grown")) corpus.push_back(std::move(input));
  Inputs crashing;
  for (const FuzzCrash& crash : result.kept)
    if (crash.kind == "crash") crashing.push_back(crash.input);
  for (const Replay& replay : checker_.screen(crashing))
    if (replay.crashed()) baseline_.remember(replay.report);
  corpus.insert(corpus.end(), crashing.begin(), crashing.end());
  sort_by_size(corpus);
}

bool Station::leaks_like(const CrashReport& leak) {
  if (!leaks_) {
    Inputs leaky = seeds;
    leaky.insert(leaky.end(), corpus.begin(), corpus.end());
    observe(leaky);
    std::erase_if(leaky,
                  [&](const std::string& input) { return observed_[input].kept_blocks <= 0; });
    leaks_.emplace();
    for (const std::string& input : spread(leaky, kLeakSamples))
      if (Replay replay = checker_.run(input); replay.crashed()) leaks_->push_back(replay.report);
  }
  return std::ranges::any_of(*leaks_,
                             [&](const CrashReport& old) { return same_fault(old, leak); });
}

Baseline::Baseline(const Task& running, const Build& unpatched, unsigned seed)
    : task(running),
      build(unpatched),
      plain_build(unoptimised(unpatched)),
      random_seed(seed),
      faults(unpatched),
      effort_(number_at(options_of(running), "effort", 1)) {
  const std::optional<Artifact> triage = task.optional_input("triage/1");
  for (const Bug& bug : triage ? bugs_in(parse_json(*triage)) : std::vector<Bug>()) {
    if (!bug.is_reproduced()) continue;
    std::vector<Sample> samples;
    if (!bug.minimised.empty())
      samples.push_back({bug.harness, std::string(task.find(bug.minimised).read()), bug.minimised});
    for (const BugInput& input : bug.inputs)
      samples.push_back(
          {input.harness, std::string(task.find(input.artifact).read()), input.artifact});
    enrol(samples, bug.id);
  }
}

Station& Baseline::station(const std::string& harness) {
  return stations_.try_emplace(harness, *this, harness).first->second;
}

size_t Baseline::remember(const CrashReport& report) {
  const auto [entry, is_new] = crash_by_signature_.emplace(signature(report), crashes.size());
  if (is_new) crashes.push_back(report);
  return entry->second;
}

/// Takes the samples that crash this harness out of the list.
void Baseline::enrol_at(Station& at, std::vector<Sample>& samples, const std::string& finding) {
  const auto fits = [&](const Sample& one) {
    return one.harness.empty() || one.harness == at.harness();
  };
  std::erase_if(samples, [&](const Sample& one) { return member_by_key_.contains(key_of(one)); });
  Inputs inputs;
  for (const Sample& sample : samples)
    if (fits(sample)) inputs.push_back(sample.bytes);
  std::vector<Replay> replays = at.checker().screen(inputs);
  auto replay = replays.begin();
  for (const Sample& sample : samples) {
    if (!fits(sample)) continue;
    Replay& first = *replay++;
    const bool needs_fork = first.clean();
    if (needs_fork) first = at.checker().run(sample.bytes);
    if (!first.crashed() || !member_by_key_.emplace(key_of(sample), members.size()).second)
      continue;
    members.push_back({{at.harness(), sample.bytes, sample.artifact},
                       finding,
                       remember(first.report),
                       needs_fork});
  }
}

std::set<size_t> Baseline::enrol(const std::vector<Sample>& samples, const std::string& finding) {
  std::vector<Sample> waiting = samples;
  for (const Harness& harness : build.harnesses())
    enrol_at(station(harness.name), waiting, finding);
  std::set<size_t> indexes;
  for (const Sample& sample : samples)
    if (const auto found = member_by_key_.find(key_of(sample)); found != member_by_key_.end())
      indexes.insert(found->second);
  return indexes;
}

const TestRun& Baseline::tests() {
  if (!tests_) tests_ = build.run_tests();
  return *tests_;
}

size_t Baseline::scaled(size_t count) const {
  return static_cast<size_t>(static_cast<double>(count) * effort_) + 1;
}

}  // namespace crs
