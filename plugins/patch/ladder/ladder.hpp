// The ladder: judges a diff from its text alone. The verify step and the proposers' loops share it.
#pragma once

#include <crs/plugin.hpp>
#include <crs/toolkit/build.hpp>
#include <crs/toolkit/crash_report.hpp>
#include <crs/toolkit/json.hpp>
#include <crs/toolkit/triage.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace crs {

enum class TierState { passed, failed, not_checked };

struct Tier {
  std::string name;  ///< scope, build, reproduce, regress, behaviour or re-attack.
  TierState state = TierState::not_checked;
  std::string summary = {};  ///< A sentence. It may quote the target, so it is not to be trusted.
  json::object evidence = {};
  double seconds = 0;
};

/// Bytes for a harness.
struct Sample {
  std::string harness;  ///< May be empty when given to the ladder, which then finds it out.
  std::string bytes;
  std::string artifact = {};  ///< Empty for an input that the ladder made.
};

/// Inputs of the bug that go on crashing, at a different fault.
struct SplitOff {
  std::vector<std::string> inputs;  ///< Artifact ids.
  CrashReport crash;                ///< With the line numbers of the unpatched code.
  std::string finding;              ///< The other finding with that fault, if there is one.
  bool moved = false;               ///< Without the patch they crash earlier, at the fixed fault.
};

struct Climb {
  /// All six, in order. Those after a failure are not checked.
  std::vector<Tier> tiers;
  /// The diff written afresh for `git apply`; empty when it does not apply.
  std::string diff;
  int changed_lines = 0;
  /// It changes one place, so the findings that it fixes have one cause.
  bool is_minimal = false;

  /// The findings that it fixes, or tries to. The first is the one it is mainly about.
  std::vector<std::string> findings;
  /// Artifact ids of their inputs that now run cleanly, the smallest first.
  std::vector<std::string> silenced;
  std::optional<CrashReport> fault;  ///< What those did before.
  /// Inputs of other bugs that now run cleanly, although more inputs still have their crash.
  std::vector<std::string> masked;
  std::vector<SplitOff> split_off;

  /// Inputs that crash, leak or hang with the patch, and are held against it.
  std::vector<Sample> bypasses;
  /// Inputs whose result the patch changes: those held against it when the behaviour tier failed,
  /// else malformed ones that used to be accepted. Prefer a patch with none.
  std::vector<Sample> changed;

  const Tier* failure() const;
  bool passed() const { return !tiers.empty() && !failure(); }
  /// False, too, when that could not be checked.
  bool kept_behaviour() const;
  /// Why it failed, with the tools' output: for a proposer to learn from. Empty when it passed.
  std::string feedback() const;
};

/// Keep one for a task: work on the unpatched code is done once, and an input that refused one
/// candidate is tried on the next before any fuzzing. For one thread at a time.
class Ladder {
 public:
  /// Reads the step's inputs of the types in `inputs()`, and the option `effort`.
  Ladder(const Task& task, const Build& build, unsigned random_seed = 1);
  Ladder(Ladder&&) noexcept;
  ~Ladder();

  /// What a step that uses a Ladder must consume besides build/1: triage/1, for the other bugs,
  /// and corpus/1.
  static std::vector<Input> inputs();

  /// `bug` holds inputs of the fault that the diff is meant to fix; when a group holds two faults,
  /// those of one. Without any, the ladder works out which bug the diff addresses. `attacks` are
  /// further inputs for the re-attack. Throws Stopped.
  Climb climb(std::string_view diff, const std::vector<Sample>& bug = {},
              const std::vector<Sample>& attacks = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace crs
