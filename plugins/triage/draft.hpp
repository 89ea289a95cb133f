// TRIAGE.json while the evidence is being put together.
#pragma once

#include <crs/task.hpp>
#include <crs/toolkit/source_index.hpp>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "case.hpp"
#include "claims/claim.hpp"
#include "sources.hpp"

namespace crs::triage {

/// A record's crashing input, and what the replay made of it.
struct Submission {
  size_t record = 0;
  Artifact input;
  std::optional<Artifact> verdict;
};

struct Draft {
  const Task& task;
  Sources sources;
  SourceIndex index;
  /// One for each input: the claims in order, then the povs.
  std::deque<json::object> records = {};
  Cases cases = {};
};

/// Writes each submission's record, and adds a case for each root cause.
void judge_crashes(Draft& draft, const std::vector<Submission>& submissions);

/// Copies what a claim says into its record.
void describe_claim(json::object& record, const Claim& claim);

/// Locates claims, by their record's index, and merges them with the crashes' cases and with each
/// other. Adds a case for each that remains.
void judge_claims(Draft& draft, const std::map<size_t, const Claim*>& claims);

}  // namespace crs::triage
