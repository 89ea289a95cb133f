// Reads and writes THREAT_MODEL.md. Members are named after the format's columns.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace crs {

struct Asset {
  std::string asset;
  std::string description;
  std::string sensitivity;  ///< low, medium, high or critical.
};

struct TrustBoundary {
  std::string entry_point;
  std::string description;
  std::string trust_boundary;
  std::string reachable_assets;
};

/// The members with fixed values are in lower case with underscores, however they were typed.
struct Threat {
  std::string id;
  std::string threat;
  /// remote_unauth, remote_auth, adjacent_network, local_user, local_admin, supply_chain or
  /// insider.
  std::string actor;
  std::string surface;
  std::string asset;
  std::string impact;      ///< low, medium, high, critical or existential.
  std::string likelihood;  ///< very_rare, rare, possible, likely or almost_certain.
  std::string status;      ///< unmitigated, partially_mitigated, mitigated or risk_accepted.
  std::string controls;
  std::string evidence;
};

struct Deprioritized {
  std::string threat;
  std::string reason;
};

struct Mitigation {
  std::string mitigation;
  std::string threat_ids;
  std::string closes_class;  ///< yes or partial.
  std::string effort;        ///< S, M or L.
};

/// All text is plain, but for `code` between backticks.
struct ThreatModel {
  std::string name;
  std::string context;  ///< Paragraphs, with a blank line between them.
  std::vector<Asset> assets;
  std::vector<TrustBoundary> entry_points;
  std::vector<Threat> threats;
  std::vector<Deprioritized> deprioritized;
  std::vector<std::string> open_questions;
  std::vector<std::pair<std::string, std::string>> provenance;
  std::vector<Mitigation> mitigations;
  /// What the reader could not make sense of, for the user to see. Never written.
  std::vector<std::string> problems;
};

/// Sections and columns are found by name, in any order, letter case or numbering. What is missing
/// is empty. Throws Error for text over 4 MiB, or in UTF-16.
ThreatModel parse_threat_model(std::string_view markdown);

/// Markup and control characters in the text stay text.
std::string threat_model_markdown(const ThreatModel& model);

/// Text for one line or table cell of Markdown, in which only `code` keeps its meaning.
std::string inline_markdown(std::string_view text);

/// By impact, then likelihood, both descending.
void sort_threats(std::vector<Threat>& threats);

/// From 1 for low to 5 for existential, and from 1 for very_rare to 5; 0 when unknown.
int impact_level(const Threat& threat);
int likelihood_level(const Threat& threat);

/// Whether a cell names a function or a file: as a whole word, with or without its leading scopes
/// or folders, or by a pattern such as `json_*` or `src/legacy/`.
bool mentions(std::string_view text, std::string_view function_or_file);

}  // namespace crs
