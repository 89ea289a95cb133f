// The run's results, as the Markdown, the SARIF and the page all read them.
#pragma once

#include <crs/toolkit/json.hpp>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace crs::report {

/// FILE:LINE, or as much of it as is known.
std::string place_of(std::string_view file, int64_t line);
std::string place_of(const json::value& site);

/// "patch verified", "patch needs review", "patch failed" or "patch untested". A verified fix that
/// the target has is "patch already applied", since there is nothing to apply.
std::string patch_status(const json::value& result);

/// A folder of PATCHES/.
struct ListedPatch {
  const json::value* result;
  std::string diff;
};

/// A true positive.
struct ListedBug {
  const json::value& row;  ///< Of the ranking.
  const json::value& finding;
  const ListedPatch* patch = nullptr;
  const json::value* analysis = nullptr;

  bool is_proven() const { return text_at(row, "proof") != "none"; }
  bool is_fixed() const { return text_at(row, "status") == "patch verified"; }
  bool needs_review() const { return text_at(row, "status") == "patch needs review"; }
  /// The finding's title, or a stand-in when it has none.
  std::string title() const;
};

/// Its lists point into its documents, so it stays where it was made.
struct Results {
  /// Takes a final-triage/1, a patch-summary/1 and the diffs by folder name. Either document is
  /// null when the run made none.
  Results(std::string target_name, json::value final_triage, json::value summary,
          std::map<std::string, std::string> diffs);
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;

  const std::string target;
  const json::value triage;
  const json::value patch_summary;
  std::map<std::string, ListedPatch> patches;  ///< By folder name.
  std::vector<ListedBug> bugs;                 ///< In rank order, the proven ones first.
  std::vector<const json::value*> set_aside;   ///< The false positives.
  size_t proven = 0;
  size_t fixed = 0;
  size_t to_review = 0;
};

}  // namespace crs::report
