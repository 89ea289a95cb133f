// Builds and runs one patch, a stage at a time, and records what happens. It judges nothing.
#pragma once

#include <memory>

#include "verify/observe/baseline.hpp"
#include "verify/observe/explorer.hpp"

namespace crs::verify {

class Observer {
 public:
  /// Builds the patched code and reads the changed functions. Throws BuildError.
  Observer(Baseline& baseline, const Change& change, unsigned random_seed);

  // The stages, in order. Each may be left out once a patch has failed.

  void analyse();
  void replay_known_inputs(const std::vector<Sample>& meant);
  /// Makes the probe builds of a harness, and lets them place its known inputs' crashes.
  void instrument(const std::string& harness);
  /// From here on the patch is taken to be for the crash of this known input.
  void aim_at(size_t known_input);
  /// Touches nothing that the other stages do, and so may run beside them.
  TestRuns run_tests() const;
  /// Builds the diff's own version of the harnesses, and replays the bug's inputs on them. Gives
  /// what crashed. Throws BuildError.
  std::vector<KnownInput> try_own_harnesses();
  /// The samples, the corpus and variations of them that are steered at the patch.
  void explore(const std::vector<Sample>& attacks);
  /// Fuzzes the patched code, explores on from what that found, and tries the other harnesses.
  void reattack();

  /// Repeats a pair's runs, each in a process of its own.
  void run_alone(size_t study, size_t pair);
  /// As the project builds it, with the patch and with the line numbers of the unpatched code.
  Replay replay(const Sample& input);

  Observations seen;

 private:
  Comparer* open_study(const std::string& harness);
  void study_other_harnesses();
  void replay_fuzzer_crashes(const Inputs& inputs);
  size_t scaled(size_t count) const;

  Baseline& baseline_;
  const Change& change_;
  unsigned random_seed_;
  Replayers patched_;
  ChangedCode code_;
  std::string harness_;
  std::vector<CrashReport> as_built_;  ///< For each known input, its crash before it was placed.
  std::deque<Comparer> comparers_;     ///< For each study.
  std::optional<Explorer> explorer_;
};

}  // namespace crs::verify
