// Which rows of the threat model speak of a finding.
#pragma once

#include <crs/toolkit/threat_model.hpp>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ranking/fault_class.hpp"

namespace crs::triage {

struct ThreatMatch {
  const Threat* threat = nullptr;
  const Deprioritized* deprioritized = nullptr;
  /// The threat is of the finding's own kind, and not just of its family. Only then may it lower
  /// it.
  bool is_described = false;
};

class ThreatMatcher {
 public:
  explicit ThreatMatcher(ThreatModel model);
  ThreatMatcher(const ThreatMatcher&) = delete;
  ThreatMatcher& operator=(const ThreatMatcher&) = delete;

  const ThreatModel& model() const { return model_; }

  /// A row must name the finding's code, its class, or both, and no other class alone. The row
  /// that is most specific wins. `own` is its function and file; `callers` lead to it.
  ThreatMatch match(const FaultClass& fault, const std::vector<std::string>& own,
                    const std::vector<std::string>& callers);

 private:
  struct Row {
    std::string text;
    std::set<Family> families;
    int excluded_cwe = -1;
    bool names_code = false;
    ThreatMatch match;
  };

  void add_row(const std::string& subject, const std::string& code, ThreatMatch match);
  const std::vector<bool>& rows_naming(const std::string& name);

  ThreatModel model_;
  std::vector<Row> rows_;
  std::map<std::string, std::vector<bool>> naming_;
};

}  // namespace crs::triage
