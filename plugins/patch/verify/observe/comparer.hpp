// Runs inputs through one harness without a patch and with it, and fills in a Study.
#pragma once

#include <chrono>
#include <unordered_set>

#include "verify/observe/changed_code.hpp"
#include "verify/observe/rejection.hpp"
#include "verify/observe/runner.hpp"

namespace crs::verify {

class Comparer {
 public:
  /// Both are probe builds of the study's harness. Throws Error.
  Comparer(Study& filled, const Change& change, const Build& unpatched, const Build& patched);

  /// For crashing inputs, before it is known which fault the patch is for. They are not kept.
  std::vector<Pair> try_patiently(const Inputs& inputs);
  /// Chooses the lines to follow, and learns from the samples what a rejection looks like and how
  /// long an input may take. Comes before all that follows.
  void aim(const ChangedCode& code, const std::vector<CrashReport>& own, const Inputs& samples);

  /// What one input did with the patch, and its pair if that was worth keeping.
  struct Tried {
    Run after;
    std::optional<size_t> pair;
  };
  std::vector<Tried> add(const Inputs& inputs, Pair::Origin origin, double seconds);

  /// Runs in the other layout, and with slack, those pairs that a verdict may rest on.
  void examine(double seconds);
  /// Runs the code that handles a failed allocation, which no input reaches.
  void fail_allocations();
  /// Repeats every run of a pair, each in a process of its own.
  void run_alone(Pair& pair);

  Study& study;

 private:
  std::vector<Run> run(Runner& side, const std::vector<std::string_view>& inputs, RunMode mode);
  void mark_spots(const ChangedCode& code);
  bool is_worth_pairing(const Run& after, Pair::Origin origin);
  void run_other_layout(const std::vector<Pair*>& pairs, RunMode mode);
  void cut_at_terminators(std::vector<Pair*> pairs, RunMode mode);
  void run_with_slack(const std::vector<Pair*>& pairs, RunMode mode);

  const Change& change_;
  Cataloguer cataloguer_;
  Runner before_;
  Runner after_;
  RejectionSigns rejections_;
  uint32_t flags_ = 0;
  uint64_t steps_;
  std::unordered_set<size_t> paired_;  ///< Hashes of inputs.
  std::map<Id, size_t> pairs_by_crash_;
  size_t examined_ = 0;
};

}  // namespace crs::verify
