// Severity from stated evidence.
#pragma once

#include <crs/toolkit/source_index.hpp>
#include <map>
#include <string>
#include <vector>

#include "case.hpp"
#include "ranking/threats.hpp"
#include "sources.hpp"

namespace crs::triage {

std::string level_name(Level level);
/// Low for any other word.
Level level_named(std::string_view name);

/// Sets severity, and its label and alignment with what was claimed.
void set_severity(json::object& record, Level level);

/// The most that these allow: one or two preconditions mean MEDIUM, and more mean LOW.
Level limit_of(size_t preconditions);

class Ranker {
 public:
  Ranker(const SourceIndex& index, ThreatModel model) : index_(index), threats_(std::move(model)) {}

  const ThreatModel& model() const { return threats_.model(); }

  /// Writes the severity, the CWE, the entry point and the reasoning into the case's record.
  void rank(Case& one);

 private:
  /// The names of what leads to the fault, the entry point last. Lowers `level` when nothing does.
  std::vector<std::string> trace(Case& one, Level& level);
  const std::vector<std::string>& entry_points_of(const SourceFunction& function);

  const SourceIndex& index_;
  ThreatMatcher threats_;
  std::map<const SourceFunction*, std::vector<std::string>> entry_points_;
};

/// Gives each case an identity that survives moved lines, and that no other case has.
void assign_identities(Sources& sources, Cases& cases);

}  // namespace crs::triage
