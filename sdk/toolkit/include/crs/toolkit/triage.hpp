// Reads a triage/1, whichever plugin wrote it.
#pragma once

#include <crs/task.hpp>
#include <crs/toolkit/json.hpp>
#include <string>
#include <vector>

namespace crs {

/// One crashing input of a bug.
struct BugInput {
  /// For Task::find. Usually a pov/1; one that triage took out of a results folder has another
  /// type.
  std::string artifact;
  std::string harness;  ///< Empty when the triage does not say; see harness_crashed_by.
  std::string finding;  ///< The id of the finding that stands for this input, when there is one.
};

/// A true positive, with its duplicates.
struct Bug {
  std::string id;  ///< The finding's, as in f001.
  /// Stable across runs. Made from the file, category and title when the triage gives none.
  std::string identity;
  std::string title;
  std::string file;
  int line = 0;
  std::string category;
  std::string severity;  ///< HIGH, MEDIUM, LOW or empty.
  std::string proof;     ///< reproduced, reviewed or none.
  std::string harness;   ///< Of `minimised`, and of the finding's own input. May be empty.
  std::vector<BugInput> inputs;
  /// The id of an artifact with a smaller input for the same fault. May be empty.
  std::string minimised;
  /// The whole record, with any optional members: see triage.schema.json.
  json::object finding;

  bool is_reproduced() const { return proof == "reproduced" && !inputs.empty(); }
};

/// The true positives, proven or not, in the triage's order.
std::vector<Bug> bugs_in(const json::value& triage);

/// The minimised input, else the smallest member. Throws Error for a bug with no input.
BugInput smallest_input(const Task& task, const Bug& bug);

/// Puts `findings` in the reference order and counts `summary` again, after a change to them.
void sort_and_count(json::object& triage);

/// For a bug whose triage gave it no identity.
std::string derived_identity(const Bug& bug);

}  // namespace crs
