// Finds the harness that each input crashes, and writes a verdict for it.
#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <functional>
#include <set>

#include "crashes/fuzzer_files.hpp"
#include "crashes/hangs.hpp"
#include "crashes/screening.hpp"
#include "steps.hpp"

namespace crs::triage {
namespace {

constexpr uint32_t batch = 1024;
/// Inputs of one batch that get a last try in a fresh process, at many times a fork's cost.
constexpr size_t max_fresh = 32;

struct Attempt {
  Artifact input;
  std::string named_harness = {};  ///< By its label, when the build has that harness.
  std::string harness = {};        ///< The one that `replay` comes from.
  Replay replay = {};
  bool is_in_known_loop = false;
  bool is_no_input =
      false;  ///< It is a fuzzer's own file, and may crash a weak parser all the same.
  std::set<std::string> slow_on = {};  ///< Harnesses on which it has had the whole timeout.
};

bool passes(const Replay& replay) {
  return replay.crashed() && replay.report.site() && !replay.report.is_exhaustion() &&
         !is_harness_fault(replay.report);
}

/// An input may be clean on one harness, slow on a second and a real crash on a third.
int weight(const Replay& replay) {
  return passes(replay) ? 3 : replay.crashed() ? 2 : replay.clean();
}

class Batch {
 public:
  Batch(const Task& task, const std::vector<Artifact>& inputs)
      : task_(task), build_(task, task.input("build/1")) {
    for (const Artifact& input : inputs) {
      Attempt& attempt = attempts_.emplace_back(Attempt{input});
      attempt.replay.reason = "the build has no harness";
      attempt.is_no_input = is_bookkeeping(input.label("source"));
      if (attempt.is_no_input) attempt.replay.state = ReplayState::clean;
      for (const Harness& harness : build_.harnesses())
        if (harness.name == input.label("harness")) attempt.named_harness = harness.name;
    }
  }

  void replay() {
    const auto is_clean = [](const Attempt& attempt) { return !attempt.replay.crashed(); };
    const auto screen = [&](Replayer& replayer, const Inputs& inputs) {
      return checked_screen(task_, replayer, inputs);
    };
    // Fuzzers keep crashes in a folder that is named after the harness, so try that one first.
    for (const bool is_hinted : {true, false}) {
      try_harnesses(screen, [&](const Attempt& attempt, const std::string& harness) {
        return !passes(attempt.replay) &&
               contains(attempt.input.label("source"), harness) == is_hinted;
      });
    }
    // Screening sees no leak, and a flaky crash needs more than one chance.
    for (int64_t i = 0; i < integer_at(options_of(task_), "attempts"); ++i) {
      try_harnesses(
          [](Replayer& replayer, const Inputs& inputs) { return replayer.run_all(inputs); },
          [&](const Attempt& attempt, const std::string&) {
            return is_clean(attempt) && !is_from_corpus(attempt.input.label("source"));
          });
    }
    size_t fresh = 0;
    try_harnesses(run_fresh, [&](const Attempt& attempt, const std::string&) {
      // A stack that runs out inside the sanitizer cannot be unwound, and a fresh one starts
      // elsewhere.
      const CrashReport& report = attempt.replay.report;
      const bool lacks_stack = report.kind == "stack-overflow" && !report.site();
      return (lacks_stack ||
              (is_clean(attempt) && was_seen_to_crash(attempt.input.label("source")))) &&
             ++fresh <= max_fresh;
    });
  }

  const std::vector<Attempt>& attempts() const { return attempts_; }

 private:
  using Inputs = std::vector<std::string_view>;
  using Runner = std::function<std::vector<Replay>(Replayer&, const Inputs&)>;
  using Filter = std::function<bool(const Attempt&, const std::string& harness)>;

  static std::vector<Replay> run_fresh(Replayer& replayer, const Inputs& inputs) {
    std::vector<Replay> results;
    for (const std::string_view input : inputs) results.push_back(replayer.run_fresh(input));
    return results;
  }

  void try_harnesses(const Runner& run, const Filter& wants) {
    for (const Harness& harness : build_.harnesses()) {
      std::vector<Attempt*> chosen;
      Inputs inputs;
      for (Attempt& attempt : attempts_) {
        const bool fits = attempt.named_harness.empty() || attempt.named_harness == harness.name;
        if (!fits || attempt.is_no_input || !attempt.input.label("error").empty() ||
            attempt.slow_on.contains(harness.name) || !wants(attempt, harness.name))
          continue;
        chosen.push_back(&attempt);
        inputs.push_back(attempt.input.read());
      }
      if (chosen.empty()) continue;
      Hangs hangs(build_, harness.name);
      Replayer replayer(build_, harness.name, hangs.brief_options());
      std::vector<Replay> results = run(replayer, inputs);
      for (size_t i = 0; i < chosen.size(); ++i) {
        const Hangs::Settled settled = hangs.settle(inputs[i], results[i]);
        if (settled != Hangs::Settled::was_quick) chosen[i]->slow_on.insert(harness.name);
        if (!chosen[i]->harness.empty() && weight(results[i]) <= weight(chosen[i]->replay))
          continue;
        chosen[i]->harness = harness.name;
        chosen[i]->is_in_known_loop = settled == Hangs::Settled::in_known_loop;
        chosen[i]->replay = std::move(results[i]);
        chosen[i]->replay.output = tail(chosen[i]->replay.output, 2000);
      }
    }
  }

  const Task& task_;
  Build build_;
  std::vector<Attempt> attempts_;
};

json::object verdict_of(const Attempt& attempt) {
  const Replay& replay = attempt.replay;
  if (const std::string error = attempt.input.label("error"); !error.empty())
    return {{"outcome", "could_not_run"}, {"passed", false}, {"reason", error}};
  if (replay.clean()) return {{"outcome", "clean"}, {"passed", false}};
  if (!replay.crashed())
    return {{"outcome", "could_not_run"}, {"passed", false}, {"reason", replay.reason}};
  json::object verdict = {{"outcome", "crashed"},
                          {"passed", passes(replay)},
                          {"harness", attempt.harness},
                          {"crash", crash_to_json(abridged(replay.report))}};
  if (attempt.is_in_known_loop) verdict["cut_short"] = true;
  if (!replay.report.site()) verdict["output"] = replay.output;
  // It is not run again, so this is the only report there will be.
  if (replay.report.site() && is_busy_hang(replay.report)) verdict["output"] = replay.report.text;
  return verdict;
}

void replay_batch(const Task& task) {
  std::vector<Artifact> inputs = task.inputs("pov/1");
  if (inputs.empty()) inputs = task.inputs("triage-input/1");
  if (inputs.empty()) return;
  Batch work(task, inputs);
  work.replay();
  for (const Attempt& attempt : work.attempts())
    task.emit("verdict/1", compact_json(verdict_of(attempt)), {}, {{"pov", attempt.input.id()}});
  task.progress("replayed", inputs.size());
}

}  // namespace

Step replay_step() {
  return {.name = "replay",
          .description = "Replays each input in the sandbox and reads the sanitizer's report.",
          .consumes = {each("pov/1", batch).optional(), each("triage-input/1", batch).optional(),
                       all("build/1")},
          .produces = {"verdict/1"},
          .timeout_seconds = 24 * 3600,
          .prepare = declare_toolchain,
          .run = replay_batch};
}

}  // namespace crs::triage
