// One patch on its way up the ladder, from the moment that it has built.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "ladder/baseline.hpp"
#include "ladder/scope.hpp"

namespace crs {

class Comparison;

struct Trial {
  /// Builds the patched code. Throws BuildError.
  Trial(Baseline& unpatched, const Edit& applied, Climb& result);
  ~Trial();

  /// On the patched code, with the line numbers of the unpatched.
  Replay replay(const std::string& at, const std::string& input);
  Checker& checker(const std::string& at);

  /// Why a crash of the patched code is held against the patch, as in "still crashes"; empty when
  /// it is another bug's. `before` is what the same input did without the patch.
  std::string blame(const Sample& input, const CrashReport* before, const CrashReport& crash);
  /// Unpatched edges that lie at another known bug, and that this bug's inputs can do without.
  std::set<uint32_t> edges_of_other_bugs();
  /// The failed tier for an input that was blamed.
  Tier refuse(const Sample& input, const std::string& subject, const std::string& reason,
              const CrashReport& after);

  Baseline& baseline;
  const Edit& edit;
  Build patched;
  Climb& climb;

  // Set by the reproduce tier.
  std::string harness;
  std::set<size_t> own;       ///< Into Baseline::crashes.
  std::vector<Replay> after;  ///< For each of Baseline::members.
  Inputs own_inputs;          ///< Shortest first.

  std::map<std::string, CrashReport> surviving;  ///< Other bugs that still crash, by signature.
  std::unique_ptr<Comparison> comparison;        ///< Set by the behaviour tier.
  std::vector<Sample> suspects;  ///< What crashed or leaked in other harnesses meanwhile.

 private:
  bool is_own(const Sample& input, const CrashReport& crash, bool is_as_before);
  bool comes_by_other_bug(const Sample& input, const CrashReport& crash);
  bool has_witness(const std::string& at, const CrashReport& crash);
  bool was_hidden(const CrashReport& before, const CrashReport& after) const;

  std::optional<Build> plain_build_;
  std::map<std::string, Checker> checkers_;
  /// By signature: the edges at other bugs that every input with that crash has taken.
  std::map<std::string, std::set<uint32_t>> detours_;
};

/// An input for a tier's `examples`. Of a long one, only the start.
json::object example_of(const Sample& input);

// The tiers, in order. Each leaves the name and the time to its caller.
Tier reproduce(Trial& trial, const std::set<size_t>& meant);
Tier regress(Trial& trial);
Tier compare_behaviour(Trial& trial);
/// Judges the inputs that Trial::comparison holds so far.
Tier judge_behaviour(Trial& trial);
Tier reattack(Trial& trial, const std::vector<Sample>& attacks);

/// Fills in what a patch that passed has fixed, and which inputs leave their group.
void credit(Trial& trial);

}  // namespace crs
