#include "verify/observe/observer.hpp"

#include <algorithm>

#include "verify/observe/diagnostics.hpp"
#include "verify/observe/reattack.hpp"

namespace crs::verify {
namespace {

// Budgets, which the option `effort` multiplies. A stage ends at whichever limit comes first.
constexpr size_t kSteeredExecutions = 12000;
constexpr double kSteeringSeconds = 2;
constexpr size_t kFuzzedExecutions = 50000;
constexpr double kFuzzingSeconds = 1.5;
constexpr double kGivenInputsSeconds = 10;
constexpr double kExaminingSeconds = 6;

constexpr size_t kMostKnown = 200;
constexpr size_t kMostKnownHangs = 4;
constexpr size_t kMostStartingInputs = 400;
constexpr size_t kOtherHarnesses = 3;
constexpr size_t kMostFuzzerCrashes = 40;

/// Unoptimised code is slower and has larger frames, so running out of either proves nothing.
bool is_exhausted(const CrashReport& crash) {
  return crash.is_exhaustion() || crash.kind == "stack-overflow";
}

/// The probe build's word for where a crash is. Its report is brief, so the text stays.
void place(CrashReport& as_built, bool has_crashed, const CrashReport& probed) {
  if (is_exhausted(probed) && (!has_crashed || probed.kind != as_built.kind)) return;
  std::string text = has_crashed ? as_built.text : "";
  as_built = probed;
  as_built.text = std::move(text);
}

bool links(const Build& build, const Harness& harness, const Change& change) {
  return std::ranges::any_of(harness.units, [&](size_t unit) {
    return std::ranges::any_of(change.sources, [&](const auto& source) {
      return std::ranges::binary_search(build.units()[unit].includes,
                                        "/src/project/" + source.first);
    });
  });
}

}  // namespace

Observer::Observer(Baseline& baseline, const Change& change, unsigned random_seed)
    : baseline_(baseline),
      change_(change),
      random_seed_(random_seed),
      patched_(baseline.build.rebuild(change.fix)),
      code_(find_changed_code(change, baseline.build, patched_.build)) {
  ChangeFacts& facts = seen.change = change.facts();
  for (const ChangedCode::Function& function : code_.functions) {
    const LineRange& lines = function.lines;
    // A function that is new was nowhere before.
    if (!change.writes({lines.file, lines.first}) || !change.writes({lines.file, lines.last}) ||
        !function.old_analyzer_name.empty())
      facts.functions.push_back({lines.file, change.unpatched(Place{lines.file, lines.first}).line,
                                 change.unpatched(Place{lines.file, lines.last}).line});
  }
  facts.dropped_calls = code_.dropped_calls;
  if (!code_.unchecked.empty()) facts.sanitizer_names.emplace_back("no_sanitize");
}

size_t Observer::scaled(size_t count) const {
  return static_cast<size_t>(static_cast<double>(count) * baseline_.effort) + 1;
}

void Observer::analyse() {
  find_diagnostics(change_, code_, baseline_.build, patched_.build, seen.change);
}

void Observer::replay_known_inputs(const std::vector<Sample>& meant) {
  seen.known = baseline_.unpatched.replay(patched_, change_, seen.change, meant);
  for (const KnownInput& input : seen.known) as_built_.push_back(input.before);
}

Comparer* Observer::open_study(const std::string& harness) {
  std::string problem;
  for (const Watching watching : {Watching::outputs, Watching::calls, Watching::nothing}) {
    try {
      const ProbeBuild& before = baseline_.probe(harness, watching);
      const Build after =
          baseline_.build.needs_own_build(change_.fix)
              ? make_probe_build(patched_.build, baseline_.build, {harness}, watching).build
              : before.build.rebuild(change_.fix);
      Study& study = seen.studies.emplace_back(
          Study{harness, before.call_names.at(harness), watching != Watching::nothing});
      return &comparers_.emplace_back(study, change_, before.build, after);
    } catch (const BuildError& error) {
      problem = error.what();
      baseline_.task.debug(error.log);
    } catch (const Error& error) {
      problem = error.what();
      seen.studies.resize(comparers_.size());
    }
  }
  baseline_.task.warn("the results of " + harness + " cannot be compared: " + problem);
  return nullptr;
}

void Observer::instrument(const std::string& harness) {
  harness_ = harness;
  Comparer* comparer = open_study(harness);
  if (!comparer) return;
  std::vector<KnownInput*> chosen;
  size_t hangs = 0;
  for (KnownInput& input : seen.known) {
    // Another bug's hang has cost its time already.
    const bool is_hang = input.before.kind == "timeout";
    if (input.sample.harness == harness &&
        (!is_hang || (!input.after.crashed() && hangs++ < kMostKnownHangs)))
      chosen.push_back(&input);
  }
  Inputs inputs;
  for (const KnownInput* input : chosen) inputs.push_back(input->sample.bytes);
  const std::vector<Pair> pairs = comparer->try_patiently(inputs);
  for (size_t index = 0; index < chosen.size(); ++index) {
    KnownInput& input = *chosen[index];
    const Pair& pair = pairs[index];
    if (pair.before.crashed())
      place(input.before, true, comparer->study.crash_of(pair.before).report);
    if (!pair.after.crashed()) continue;
    const CrashReport& crash = comparer->study.crash_of(pair.after).report;
    place(input.after.report, input.after.crashed(), crash);
    if (!is_exhausted(crash)) input.after.state = ReplayState::crashed;
  }
}

void Observer::aim_at(size_t known_input) {
  const KnownInput& main = seen.known[known_input];
  seen.own = {main.before};
  // A fault that only the project's own sanitizer sees has another look in the probe build.
  if (comparers_.empty() || main.before.tool != as_built_[known_input].tool)
    seen.own.push_back(as_built_[known_input]);
}

TestRuns Observer::run_tests() const {
  TestRuns tests;
  tests.command = patched_.build.test_command();
  if (tests.command.empty()) return tests;
  // New tests are the diff's own, and stay out of the first run unless its build files name them.
  const bool edits_tests = !is_empty(change_.own_tests) || !is_empty(change_.own_harnesses);
  const Variant everything =
      joined(joined(change_.extras, change_.own_tests), change_.own_harnesses);
  const bool needs_extras =
      std::ranges::count(seen.change.files, FileRole::build, &ChangeFacts::File::role) > 0;
  const bool adds_tests =
      std::ranges::count(seen.change.files, FileRole::test, &ChangeFacts::File::role) > 0;
  tests.after = patched_.build.run_tests(needs_extras || !adds_tests ? change_.extras : Variant());
  if (edits_tests || (adds_tests && !needs_extras))
    tests.with_own_tests = patched_.build.run_tests(everything);
  if (!tests.after->passed || (tests.with_own_tests && !tests.with_own_tests->passed))
    tests.before = baseline_.tests();
  return tests;
}

std::vector<KnownInput> Observer::try_own_harnesses() {
  std::vector<KnownInput> crashing;
  if (is_empty(change_.own_harnesses)) return crashing;
  Replayers own(patched_.build.rebuild(joined(change_.extras, change_.own_harnesses)));
  for (KnownInput input : spread(seen.known, kMostKnown)) {
    if (!input.after.clean()) continue;
    input.after = own.run(input.sample);
    input.after.report = change_.unpatched(std::move(input.after.report));
    if (input.after.crashed()) crashing.push_back(std::move(input));
  }
  return crashing;
}

void Observer::explore(const std::vector<Sample>& attacks) {
  if (comparers_.empty()) return;
  const Inputs samples = baseline_.samples(harness_);
  comparers_[0].aim(code_, seen.own, samples);
  explorer_.emplace(comparers_[0], random_seed_, seen.own[0].kind == "stack-overflow");
  const double seconds = kGivenInputsSeconds * baseline_.effort;
  explorer_->add(samples, Pair::Origin::sample, seconds);

  Inputs touched, others, made = baseline_.corpus(harness_);
  for (const KnownInput& input : seen.known) {
    const bool is_touched = !input.after.crashed() || !same_fault(input.before, input.after.report);
    if (input.sample.harness == harness_ && (is_touched || !is_exhausted(input.before)))
      (is_touched ? touched : others).push_back(input.sample.bytes);
  }
  sort_by_size(touched);
  explorer_->add(spread(touched, kMostKnown), Pair::Origin::known, seconds);
  explorer_->add(spread(others, kMostKnown), Pair::Origin::known, seconds);
  for (const auto* list : {&attacks, &std::as_const(baseline_.counterexamples)})
    for (const Sample& input : *list) made.insert(made.begin(), input.bytes);
  explorer_->add(made, Pair::Origin::made, seconds);
  explorer_->explore(scaled(kSteeredExecutions), kSteeringSeconds * baseline_.effort);
}

void Observer::reattack() {
  Inputs start = explorer_ ? explorer_->inputs_near_patch() : baseline_.corpus(harness_);
  start = spread(start, kMostStartingInputs);
  for (const KnownInput& input : spread(seen.known, kMostKnown))
    if (input.after.clean() && input.sample.harness == harness_ && !is_exhausted(input.before))
      start.push_back(input.sample.bytes);
  const Reattack attack =
      verify::reattack(patched_.build, harness_, start, scaled(kFuzzedExecutions),
                       kFuzzingSeconds * baseline_.effort, random_seed_);
  seen.fuzzing = {attack.executions, attack.problem, {}};
  replay_fuzzer_crashes(attack.crashing);
  if (!explorer_) return;
  explorer_->add(attack.found, Pair::Origin::made, kSteeringSeconds * baseline_.effort);
  explorer_->explore(scaled(kSteeredExecutions), kSteeringSeconds * baseline_.effort);
  comparers_[0].examine(kExaminingSeconds * baseline_.effort);
  comparers_[0].fail_allocations();
  study_other_harnesses();
}

/// Those that the probe build has too are judged as pairs. The rest need the project's sanitizer.
void Observer::replay_fuzzer_crashes(const Inputs& inputs) {
  std::vector<Comparer::Tried> tried(inputs.size());
  if (explorer_) tried = comparers_[0].add(inputs, Pair::Origin::made, kGivenInputsSeconds);
  std::vector<FuzzerCrash>& crashes = seen.fuzzing->crashes;
  size_t replays = 0;
  for (size_t index = 0; index < inputs.size() && replays < kMostFuzzerCrashes; ++index) {
    const Run& probed = tried[index].after;
    if (probed.crashed() || probed.end == Run::End::too_costly) continue;
    ++replays;
    const Sample input{harness_, inputs[index]};
    Replay after = replay(input);
    // The probe has its own eye for leaks.
    if (!after.crashed() || (explorer_ && after.report.kind == "memory-leak")) continue;
    Replay before = baseline_.unpatched.replayers.run(input);
    FuzzerCrash& found = crashes.emplace_back(FuzzerCrash{input, std::move(after.report), {}});
    if (before.crashed()) found.before = std::move(before.report);
    if (const std::optional<size_t> pair = tried[index].pair) {
      const Run& run = seen.studies[0].pairs[*pair].before;
      found.was_undefined =
          run.crashed() || std::ranges::any_of(run.missteps, [&](Id id) {
            return seen.studies[0].catalog.missteps[id].kind == Misstep::Kind::out_of_bounds;
          });
    }
    // Each costs the whole time limit.
    if (found.after.is_exhaustion()) replays += kMostFuzzerCrashes / 2;
  }
}

/// The patched code may serve other harnesses too. They get the inputs that they have.
void Observer::study_other_harnesses() {
  size_t studied = 0;
  for (const Harness& harness : patched_.build.harnesses()) {
    if (harness.name == harness_ || !links(patched_.build, harness, change_) ||
        studied++ >= kOtherHarnesses)
      continue;
    Comparer* comparer = open_study(harness.name);
    if (!comparer) continue;
    const Inputs samples = baseline_.samples(harness.name);
    comparer->aim(code_, seen.own, samples);
    const double seconds = kSteeringSeconds * baseline_.effort;
    Explorer explorer(*comparer, random_seed_, false);
    explorer.add(samples, Pair::Origin::sample, seconds);
    explorer.add(baseline_.corpus(harness.name), Pair::Origin::made, seconds);
    if (!comparer->study.lines_run.empty())
      explorer.explore(scaled(kSteeredExecutions) / 3, seconds / 3);
    comparer->examine(seconds);
  }
}

void Observer::run_alone(size_t study, size_t pair) {
  comparers_[study].run_alone(seen.studies[study].pairs[pair]);
}

Replay Observer::replay(const Sample& input) {
  Replay result = patched_.run(input);
  result.report = change_.unpatched(std::move(result.report));
  return result;
}

}  // namespace crs::verify
