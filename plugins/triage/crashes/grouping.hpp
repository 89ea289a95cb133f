// Sorts crashes by root cause.
#pragma once

#include <crs/toolkit/build.hpp>
#include <crs/toolkit/crash_report.hpp>
#include <crs/toolkit/source_index.hpp>
#include <optional>
#include <string>
#include <vector>

#include "sources.hpp"

namespace crs::triage {

struct Crash {
  size_t record = 0;  ///< Its finding's index.
  Artifact input;
  std::string harness;
  /// On the build as it is, which is what reproduce.sh shows.
  CrashReport symptom;
  /// The best view of where it went wrong. Groups, titles and places come from this.
  CrashReport cause;
  /// It was stopped early, in a loop where another input had used up the whole timeout.
  bool was_cut_short = false;
};

/// The smallest input first.
using Group = std::vector<Crash*>;

/// An optimiser assumes that nothing undefined happens, so it may drop a null check, or fold two
/// faults into one failing instruction far from both. Replays each crash on a rebuild with -O0 and
/// makes that its cause. Returns the rebuild, unless the target does not build that way.
std::optional<Build> find_unoptimised_causes(const Build& build, std::vector<Crash>& crashes);

/// Whether a crash is of a kind that find_unoptimised_causes replays.
bool may_have_moved(const CrashReport& report);

/// Drops the innermost frames while they are small, shared helpers that check nothing, such as a
/// read_u32: the check belongs to each of their callers.
void blame_callers(CrashReport& report, const SourceIndex& index, Sources& sources);

/// Two crashes have one cause when they have a key in common.
std::vector<std::string> cause_keys(const CrashReport& report);

/// In the order of each group's first crash.
std::vector<Group> group_by_cause(std::vector<Crash>& crashes, Sources& sources);

/// For a stack overflow, the calls of one turn of the recursion, each caller before its callee.
std::vector<const Frame*> cycle_of(const CrashReport& report);

/// The frame to show for a fault. For a recursion it is the same wherever the stack ran out.
const Frame* place_of(const CrashReport& report);

}  // namespace crs::triage
