// The bugs as they stand after patching: a triage/1, regrouped by what the patches silence.
#pragma once

#include <crs/task.hpp>
#include <crs/toolkit/json.hpp>
#include <crs/toolkit/triage.hpp>
#include <optional>
#include <string>
#include <vector>

namespace crs {

/// A patch-result/1 and the diff that it judges.
struct JudgedPatch {
  std::string patch;  ///< The id of the patch/1.
  /// Written afresh for `git apply` when it applied, else as it was proposed.
  std::string diff;
  /// patch_result.json, with the id, title, place and severity of the final bug.
  json::object result;
  /// The id of the final bug that it is about; empty when it is about none.
  std::string bug;
  /// It came from the user, who expects a verdict whether or not it is any bug's best.
  bool is_given = false;

  bool passed() const { return text_at(result, "verified") == "ladder_passed"; }
  /// A sentence for each thing that could not be shown. A patch that passed with any needs review.
  std::vector<std::string> doubts() const { return texts_at(result, "doubts"); }
  bool is_verified() const { return passed() && doubts().empty(); }
  /// The target has this fix, and it was judged against the code without it.
  bool is_already_applied() const { return flag_at(result, "already_applied"); }
};

struct FinalBug {
  /// Its finding may have `merged`, the ids of the findings that one patch showed to be this bug
  /// too, and `split_from`, the id of the finding whose group held it.
  Bug bug;
  /// An index into Conclusion::patches. A verified one if there is any, else one that passed with
  /// doubts, else the one that climbed highest. A finding with no input can have no better than
  /// static_review_only.
  std::optional<size_t> best_patch;
};

struct Conclusion {
  json::object triage;         ///< The final TRIAGE.json.
  std::vector<FinalBug> bugs;  ///< Its true positives, proven or not, in rank order.
  std::vector<JudgedPatch>
      patches;  ///< One for each patch/1, in an order that is not the engine's.
};

/// The id of the finding that a patch/1 says it is for, by its job or its label; or empty.
std::string claimed_finding(const Artifact& patch);

/// Reads patch-result/1 artifacts and their diffs.
std::vector<JudgedPatch> judged_patches(const std::vector<Artifact>& results);

/// Merges bugs that one minimal patch fixes, and splits a group that a patch shows to hold two
/// faults. Only a verified patch merges, and only one that passed splits.
///
/// First the results for one patch become one: any refusal stands, and doubts add up. Then patches
/// that would be verified, but whose `answers` differ for some input, each get a doubt, except for
/// one that gives the old result.
Conclusion conclude(json::value triage, std::vector<JudgedPatch> patches);

}  // namespace crs
