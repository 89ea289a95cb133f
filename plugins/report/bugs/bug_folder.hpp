// Writes bugs/bug_NN.
#pragma once

#include <crs/toolkit/build.hpp>
#include <crs/toolkit/replay.hpp>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "bugs/numbering.hpp"
#include "merging/advisory.hpp"

namespace crs::report {

class BugFolders {
 public:
  explicit BugFolders(const Task& task);

  /// A triage plugin need not say which harness crashed, or how. Replays the bug's smallest input
  /// to fill in what its finding lacks, and changes nothing that it has.
  void complete(Bug& bug);

  void write(const RankedBug& ranked, const PatchEntry* patch, const fs::path& folder);
  void emit(const RankedBug& ranked, const PatchEntry* patch);

  std::string smallest_input_of(const Bug& bug) const;
  const Build* build() const { return build_ ? &*build_ : nullptr; }

 private:
  Artifact find(const std::string& id) const;
  BugInput pov_of(const Bug& bug) const;
  std::optional<Replay> replay(const Artifact& input, std::string& harness);
  json::array write_inputs(const Bug& bug, const fs::path& folder) const;
  std::string script_for(const Bug& bug);

  const Task& task_;
  Project project_;
  std::optional<Build> build_;
  /// Listing the povs takes one call for hundreds, where Task::find takes one each.
  std::unordered_map<std::string, Artifact> povs_;
  std::map<std::string, Replayer> replayers_;
  std::map<std::pair<std::vector<std::string>, bool>, std::string> scripts_;
};

}  // namespace crs::report
