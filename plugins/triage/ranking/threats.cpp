#include "ranking/threats.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <tuple>

namespace crs::triage {
namespace {

bool looks_like_code(const std::string& text) {
  static const RE2 pattern(R"(`|\w_\w|\w\(\)|::|\w\.(?:c|cc|cpp|cxx|h|hpp)\b|\w/(?:\s|$))");
  return RE2::PartialMatch(text, pattern);
}

/// A threat of reading out of bounds is not one of writing, a threat to time is not one to memory,
/// nor the other way round.
int excluded_by(const std::string& subject) {
  static const RE2 time("(?i)infinite loop"), memory("(?i)memory exhaustion");
  const bool loops = RE2::PartialMatch(subject, time);
  if (loops != RE2::PartialMatch(subject, memory)) return loops ? 789 : 400;
  static const RE2 read(R"((?i)read(?:s|ing)?\b)"), write(R"((?i)writ(?:e|es|ing)\b)");
  const bool reads = RE2::PartialMatch(subject, read), writes = RE2::PartialMatch(subject, write);
  return reads == writes ? -1 : reads ? 787 : 125;
}

/// A surface may be an entry point's name in prose, whose own row says which code that is.
std::string code_of(const ThreatModel& model, const Threat& threat) {
  std::string code = threat.surface + " " + threat.evidence;
  for (const TrustBoundary& entry : model.entry_points)
    if (!looks_like_code(entry.entry_point) && !entry.entry_point.empty() &&
        contains(lower(threat.surface), lower(entry.entry_point)))
      code += " " + entry.description;
  return code;
}

}  // namespace

ThreatMatcher::ThreatMatcher(ThreatModel model) : model_(std::move(model)) {
  for (const Threat& threat : model_.threats)
    add_row(threat.threat, code_of(model_, threat), {&threat, nullptr});
  for (const Deprioritized& row : model_.deprioritized) {
    const auto named = std::ranges::find_if(model_.threats, [&](const Threat& threat) {
      return !threat.id.empty() && mentions(row.threat, threat.id);
    });
    if (named == model_.threats.end())
      add_row(row.threat, "", {nullptr, &row});
    else
      rows_[named - model_.threats.begin()].match.deprioritized = &row;
  }
}

void ThreatMatcher::add_row(const std::string& subject, const std::string& code,
                            ThreatMatch match) {
  const std::string text = subject + " " + code;
  // A function that is called read_timeout names no class of fault.
  static const RE2 quoted("`[^`]*`");
  std::string prose = subject;
  RE2::GlobalReplace(&prose, quoted, "");
  if (families_in(prose).empty()) prose = subject;
  rows_.push_back({text, families_in(prose), excluded_by(prose), looks_like_code(text), match});
}

const std::vector<bool>& ThreatMatcher::rows_naming(const std::string& name) {
  const auto [entry, is_new] = naming_.try_emplace(name);
  if (is_new)
    for (const Row& row : rows_) entry->second.push_back(!name.empty() && mentions(row.text, name));
  return entry->second;
}

ThreatMatch ThreatMatcher::match(const FaultClass& fault, const std::vector<std::string>& own,
                                 const std::vector<std::string>& callers) {
  // How near to the fault each row's code is: its function, a caller, its file, or none.
  std::vector<int> nearness(rows_.size());
  const auto mark = [&](const std::string& name, int value) {
    const std::vector<bool>& named = rows_naming(name);
    for (size_t i = 0; i < rows_.size(); ++i)
      if (named[i]) nearness[i] = std::max(nearness[i], value);
  };
  for (const std::string& name : own) mark(name, &name == &own.front() ? 3 : 1);
  for (const std::string& name : callers) mark(name, 2);

  // A threat's status plays no part, or accepting it would only move its findings to another.
  ThreatMatch best;
  std::tuple<int, bool, int, int> best_score;
  for (size_t i = 0; i < rows_.size(); ++i) {
    const Row& row = rows_[i];
    const bool names_class = row.families.contains(fault.family) && fault.cwe != row.excluded_cwe;
    if (!names_class && !row.families.empty()) continue;
    if (nearness[i] == 0 && (row.names_code || !names_class)) continue;
    const Threat* threat = row.match.threat;
    const bool is_described = describes(threat ? threat->threat : row.text, fault);
    if (!threat) {
      if (is_described) best.deprioritized = row.match.deprioritized;
      continue;
    }
    const std::tuple score(nearness[i], names_class, impact_level(*threat),
                           likelihood_level(*threat));
    if (best.threat && score <= best_score) continue;
    best_score = score;
    best = {threat, is_described ? row.match.deprioritized : nullptr, is_described};
  }
  return best;
}

}  // namespace crs::triage
