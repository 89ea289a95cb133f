// Writes a first threat model from the code and its history.
#pragma once

#include <crs/toolkit/git.hpp>
#include <crs/toolkit/source_index.hpp>
#include <crs/toolkit/threat_model.hpp>

#include "build/tree.hpp"

namespace crs::recon {

struct History {
  std::string head;           ///< Empty without a repository.
  std::vector<Commit> fixes;  ///< Commits whose messages speak of memory safety or security.
};

/// Assets, entry points, threats and mitigations.
ThreatModel draft_threat_model(const SourceIndex& index, const History& history);

/// Adds the context, what is set aside and the open questions.
void describe_limits(ThreatModel& model, const Tree& tree, const SourceIndex& index,
                     const History& history);

/// Paragraphs on the loops, recursion and allocations that input reaches.
std::string describe_costs(const SourceIndex& index);

/// "1 file", "2 files".
std::string counted(size_t count, const std::string& noun);
/// Between backticks, with how many more there are beyond `most`.
std::string code_list(std::vector<std::string> names, size_t most);

}  // namespace crs::recon
