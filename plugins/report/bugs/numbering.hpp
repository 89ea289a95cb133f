// Gives bugs and patches their folder names, and writes the two documents that list them.
#pragma once

#include <crs/toolkit/outcome.hpp>
#include <optional>
#include <string>
#include <vector>

namespace crs::report {

/// A folder of PATCHES/.
struct PatchEntry {
  std::string name;
  std::string diff;
  json::object result;
  std::string artifact;  ///< The id of the patch/1.
};

struct RankedBug {
  Bug bug;
  std::string name;             ///< bug_NN when it is reproduced, else the finding's id.
  std::optional<size_t> patch;  ///< An index into Numbered::patches.
  json::value analysis = {};    ///< Why no patch was found, when a proposer said.
};

struct Numbered {
  std::vector<RankedBug> bugs;  ///< Reproduced, then reviewed, then unproven.
  std::vector<PatchEntry> patches;
};

/// A bug's best patch shares its number. The user's other diffs, and those for findings with no
/// input, are numbered on from the last bug. `repairs` are repair-report/1 documents.
Numbered number(std::vector<FinalBug> bugs, const std::vector<JudgedPatch>& patches,
                const std::vector<json::value>& repairs);

/// The final TRIAGE.json. `patching` says whether anything in the pipeline judges patches.
json::object final_triage(json::object triage, const Numbered& numbered, bool patching);

/// PATCHES.json.
json::object patch_summary(const Numbered& numbered, const std::string& repo);

}  // namespace crs::report
