// Checks a group's example in fresh processes, shrinks it, and grades it.
#pragma once

#include <crs/toolkit/json.hpp>
#include <optional>
#include <string>

#include "crashes/grouping.hpp"

namespace crs::triage {

struct Confirmation {
  const Crash* example = nullptr;
  /// Of the smallest input, from a fresh process when there was one.
  CrashReport report = {};
  /// Empty when nothing smaller shows the same fault.
  std::string minimised = {};
  /// Fresh processes: all, those that crashed, and those with the example's fault.
  int runs = 0;
  int crashed = 0;
  int same_fault = 0;

  bool is_flaky() const { return crashed < runs; }
};

/// One for each group. Its example is the smallest member that crashes again, of the few tried.
std::vector<Confirmation> confirm(const std::vector<Group>& groups, const Build& build,
                                  const std::optional<Build>& unoptimised);

/// The grader's verdict in the reference form: passed, score, criteria and evidence.
json::object grade(const Confirmation& confirmation);

}  // namespace crs::triage
