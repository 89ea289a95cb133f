// The search for one fault's fix, from its crashing input to a diff that has climbed the ladder.
#pragma once

#include <crs/toolkit/json.hpp>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "repair/evidence.hpp"
#include "verify/verifier.hpp"

namespace crs::repair {

using verify::Sample;
using verify::Verdict;
using verify::Verifier;

struct Fix {
  std::string diff;
  std::string kind;
  std::string explanation;
  json::array siblings = {};
  std::string job = {};  ///< The artifact id of the job that found it.
  std::vector<std::string> silenced = {};
  bool is_minimal = false;
};

/// What was tried, as in repair-report/1. Several searches may add to one.
struct Analysis {
  std::vector<std::string> summary;
  json::array suspects;
  json::array rejected;
  size_t candidates = 0;
  size_t compiled = 0;
  size_t stopped_the_crash = 0;
};

struct Fault {
  std::string harness;
  CrashReport crash;  ///< Of the first member.
  Given inputs;
  /// The members as the ladder takes them, in the same order.
  std::vector<Sample> members;
  /// Whether it has been fixed elsewhere meanwhile.
  std::function<bool()> is_moot = {};
};

struct Attempt {
  std::optional<Fix> fix;
  /// Artifact ids: the members with this fault, and any other inputs that the fix silences.
  std::set<std::string> inputs;
};

/// Reads the options `repair_edits` and `repair_climbs`.
Attempt search_for_fix(const Build& build, const Fault& fault, Verifier& verifier,
                       Analysis& analysis);

}  // namespace crs::repair
