// Repairs one fault: studies it, tries what follows from the broken property, and learns from each
// refusal.
#pragma once

#include <chrono>

#include "propose/fault/fault.hpp"
#include "verify/verifier.hpp"

namespace crs::propose {

struct Fix {
  std::string kind;
  std::string message;
  verify::Verdict verdict;  ///< It passed.
  json::array siblings = {};
};

/// The `analysis` of a repair-report/1.
struct Analysis {
  std::vector<std::string> summary;
  json::array suspects;
  json::array rejected;
  size_t candidates = 0;
  size_t compiled = 0;
  size_t stopped_the_crash = 0;
};

struct Assignment {
  Examples examples;
  std::vector<verify::Sample> members;  ///< The bug's own inputs that are still to be fixed.
  std::vector<CrashReport> other_bugs;  ///< They get patches of their own.
  std::chrono::steady_clock::time_point deadline;
  size_t most_edits = 0;
  size_t most_climbs = 0;
};

/// `crash` is what the first crashing example does on `build`.
std::optional<Fix> repair(const Build& build, const CrashReport& crash,
                          const Assignment& assignment, verify::Verifier& verifier,
                          Analysis& analysis);

}  // namespace crs::propose
