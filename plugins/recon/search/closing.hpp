// The sentences that a run ends with: what was searched, what was not, and what to try next.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace crs {

struct SearchOutcome {
  bool had_time = true;
  int64_t executions = 0;
  /// Of the functions that an entry point can call.
  size_t functions_run = 0;
  size_t functions = 0;
  /// The entry points that take input, the most exposed first.
  std::vector<std::string> entered = {};
  std::vector<std::string> missed = {};
  std::vector<std::string> left_out = {};  ///< Sources that did not compile.
  std::vector<std::string> broken = {};    ///< Harnesses that could not be fuzzed.
  bool was_still_gaining = false;
  double waiting_share = 0;  ///< Of its time, that in which other work had its cores.

  bool ran_nothing() const { return executions == 0 || (functions > 0 && functions_run == 0); }
};

std::vector<std::string> closing_lines(const SearchOutcome& outcome);

}  // namespace crs
