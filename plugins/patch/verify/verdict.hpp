// What the verifier says about one diff.
#pragma once

#include <crs/task.hpp>
#include <crs/toolkit/crash_report.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace crs::verify {

using Inputs = std::vector<std::string>;

/// Bytes for a harness.
struct Sample {
  std::string harness;  ///< May be empty when given to the verifier, which then finds it out.
  std::string bytes;
  std::string artifact = {};  ///< Empty for an input that the verifier made.
};

/// The rungs of the ladder, in order.
enum class TierName { scope, build, reproduce, regress, behaviour, reattack };
constexpr size_t kTierCount = 6;
const char* name_of(TierName tier);

enum class TierState { passed, failed, not_checked };

struct Tier {
  TierName name;
  TierState state = TierState::not_checked;
  std::string summary = {};  ///< Sentences. They may quote the target, so are not to be trusted.
  std::map<std::string, size_t> counts = {};
  std::map<std::string, std::vector<std::string>> lists = {};
  std::map<std::string, std::string> texts = {};  ///< Such as `log`, for a tool's output.
  std::vector<Sample> examples = {};
  double seconds = 0;
};

/// An input that shows a refusal or a doubt, and what it takes to see that.
struct Counterexample {
  Sample input;
  std::vector<std::string> flags = {};  ///< For the compiler.
  Pairs environment = {};
  bool crashes = false;  ///< With the patch. Otherwise it is the input's result that is at fault.
  bool was_rejected = false;  ///< Without the patch.
};

/// Inputs of the bug that go on crashing, at a different fault.
struct SplitOff {
  std::vector<std::string> inputs;  ///< Artifact ids.
  CrashReport crash;                ///< With the line numbers of the unpatched code.
  std::string finding;              ///< The other finding with that fault, if there is one.
  bool moved = false;               ///< Without the patch they crash earlier, at the fixed fault.
};

/// What a patch that passed has fixed.
struct Credit {
  /// The findings that it fixes, or tries to. The first is the one it is mainly about.
  std::vector<std::string> findings;
  /// Artifact ids of their inputs that now run cleanly, the smallest first.
  std::vector<std::string> silenced;
  /// Inputs of other bugs that now run cleanly, although more inputs still have their crash.
  std::vector<std::string> masked;
  std::vector<SplitOff> split_off;
  /// It makes one decision, so the findings that it fixes have one cause.
  bool is_minimal = false;
  /// By artifact id, what became of each silenced input, to compare with other patches.
  std::map<std::string, std::string> answers;
  /// Those that it accepts get what the unpatched code gives when it has room.
  bool gives_old_result = false;
};

struct Verdict {
  /// All six, in order. Those after a failure are not checked.
  std::vector<Tier> tiers;
  /// What could not be shown of a patch that passed, a sentence each.
  std::vector<std::string> doubts;
  std::optional<Counterexample> counterexample;

  /// The diff written afresh for `git apply`; empty when it does not apply.
  std::string diff;
  int changed_lines = 0;
  size_t changed_inputs = 0;  ///< Inputs that did no harm, and now get another result.
  bool is_already_applied = false;

  std::optional<CrashReport> fault;  ///< The crash that it is about.
  Credit credit;

  const Tier& tier(TierName name) const { return tiers[static_cast<size_t>(name)]; }
  const Tier* failure() const;
  bool passed() const { return !tiers.empty() && !failure(); }
  bool is_verified() const { return passed() && doubts.empty(); }
  /// Why it failed or is doubted, with the tools' output: for a proposer to learn from.
  std::string feedback() const;
};

}  // namespace crs::verify
