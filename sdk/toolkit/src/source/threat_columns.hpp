// The columns of THREAT_MODEL.md's tables, for its reader and its writer.
#pragma once

#include <algorithm>
#include <crs/toolkit/threat_model.hpp>
#include <string>
#include <vector>

namespace crs {

inline const std::vector<std::string> kImpacts{"low", "medium", "high", "critical", "existential"};
inline const std::vector<std::string> kLikelihoods{"very_rare", "rare", "possible", "likely",
                                                   "almost_certain"};

template <class Record>
struct Column {
  std::string name;
  std::string Record::* member;
  std::vector<std::string> values = {};  ///< Empty for free text.

  /// Of a list such as "local_user, insider", the first item is checked.
  bool allows(const std::string& value) const {
    return values.empty() || value.empty() ||
           std::ranges::count(values, value.substr(0, value.find(','))) > 0;
  }
};

template <class Record>
const std::vector<Column<Record>>& columns_of();

template <>
inline const std::vector<Column<Asset>>& columns_of() {
  static const std::vector<Column<Asset>> columns{
      {"asset", &Asset::asset},
      {"description", &Asset::description},
      {"sensitivity", &Asset::sensitivity, {"low", "medium", "high", "critical"}}};
  return columns;
}

template <>
inline const std::vector<Column<TrustBoundary>>& columns_of() {
  static const std::vector<Column<TrustBoundary>> columns{
      {"entry_point", &TrustBoundary::entry_point},
      {"description", &TrustBoundary::description},
      {"trust_boundary", &TrustBoundary::trust_boundary},
      {"reachable_assets", &TrustBoundary::reachable_assets}};
  return columns;
}

template <>
inline const std::vector<Column<Threat>>& columns_of() {
  static const std::vector<Column<Threat>> columns{
      {"id", &Threat::id},
      {"threat", &Threat::threat},
      {"actor",
       &Threat::actor,
       {"remote_unauth", "remote_auth", "adjacent_network", "local_user", "local_admin",
        "supply_chain", "insider"}},
      {"surface", &Threat::surface},
      {"asset", &Threat::asset},
      {"impact", &Threat::impact, kImpacts},
      {"likelihood", &Threat::likelihood, kLikelihoods},
      {"status",
       &Threat::status,
       {"unmitigated", "partially_mitigated", "mitigated", "risk_accepted"}},
      {"controls", &Threat::controls},
      {"evidence", &Threat::evidence}};
  return columns;
}

template <>
inline const std::vector<Column<Deprioritized>>& columns_of() {
  static const std::vector<Column<Deprioritized>> columns{{"threat", &Deprioritized::threat},
                                                          {"reason", &Deprioritized::reason}};
  return columns;
}

template <>
inline const std::vector<Column<Mitigation>>& columns_of() {
  static const std::vector<Column<Mitigation>> columns{{"mitigation", &Mitigation::mitigation},
                                                       {"threat_ids", &Mitigation::threat_ids},
                                                       {"closes_class", &Mitigation::closes_class},
                                                       {"effort", &Mitigation::effort}};
  return columns;
}

}  // namespace crs
