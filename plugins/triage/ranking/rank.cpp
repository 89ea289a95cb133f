#include "ranking/rank.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/build.hpp>
#include <crs/toolkit/text.hpp>

#include "record.hpp"

namespace crs::triage {
namespace {

constexpr size_t max_entry_points = 8;
constexpr int critical = 4;
constexpr int likely = 4;

Level step(Level level, int by) {
  return static_cast<Level>(std::clamp(static_cast<int>(level) + by, 1, 3));
}

std::string access_of(const Threat* threat) {
  if (!threat || threat->actor.empty() || threat->actor == "remote_unauth" ||
      threat->actor == "adjacent_network")
    return "unauthenticated_remote";
  return threat->actor == "remote_auth" ? "authenticated" : "local";
}

Level apply_access(Case& one, const Threat* threat, Level level) {
  const std::string access = access_of(threat);
  (*one.record)["access_level"] = access;
  if (!threat) {
    one.reasoning.push_back(
        "No threat in the threat model covers it, so its input is taken to be "
        "remote and untrusted.");
    return level;
  }
  (*one.record)["threat_match"] = threat->id + ": " + threat->threat;
  if (access == "unauthenticated_remote") return level;
  one.reasoning.push_back(fmt::format("The actor of {} is {}, who needs {} access.", threat->id,
                                      threat->actor, access));
  return access == "local" ? step(level, -1) : std::min(level, Level::medium);
}

Level apply_status(Case& one, const ThreatMatch& match, Level level) {
  const Threat* threat = match.threat;
  if (match.deprioritized) {
    if (!threat) (*one.record)["threat_match"] = "Deprioritized: " + match.deprioritized->threat;
    one.reasoning.push_back(fmt::format("Lowered, as the threat model deprioritises \"{}\": {}",
                                        match.deprioritized->threat, match.deprioritized->reason));
    return step(level, -1);
  }
  if (!threat) return level;
  // A crash that reproduces shows that the mitigation does not hold.
  if (match.is_described && (threat->status == "risk_accepted" ||
                             (threat->status == "mitigated" && !one.is_reproduced))) {
    one.reasoning.push_back(fmt::format("Lowered, as the threat model marks {} {}.", threat->id,
                                        replace_all(threat->status, "_", " ")));
    return step(level, -1);
  }
  const bool raises = one.is_reproduced && level != Level::high &&
                      impact_level(*threat) >= critical && likelihood_level(*threat) >= likely;
  one.reasoning.push_back(fmt::format("{} threat {}, whose impact is {} and likelihood {}.",
                                      raises ? "Raised, as it realises" : "It falls under",
                                      threat->id, threat->impact,
                                      replace_all(threat->likelihood, "_", " ")));
  return step(level, raises);
}

std::vector<std::string> callers_on_stack(Case& one) {
  std::vector<std::string> names;
  const Frame* entry = nullptr;
  for (const Frame& frame : one.stack) {
    if (frame.code != Code::library) continue;
    names.push_back(short_function(frame.function));
    entry = &frame;
  }
  if (entry) {
    one.reasoning.push_back(fmt::format("The input reaches it from the entry point {} ({}:{}).",
                                        names.back(), entry->file, entry->line));
  }
  return names;
}

}  // namespace

std::string level_name(Level level) {
  return level == Level::high ? "HIGH" : level == Level::medium ? "MEDIUM" : "LOW";
}

Level level_named(std::string_view name) {
  return name == "HIGH" ? Level::high : name == "MEDIUM" ? Level::medium : Level::low;
}

Level limit_of(size_t preconditions) {
  return preconditions == 0 ? Level::high : preconditions < 3 ? Level::medium : Level::low;
}

void set_severity(json::object& record, Level level) {
  record["severity"] = level_name(level);
  record["severity_label"] = level_name(level);
  const std::string claimed = text_of(record, "claimed_severity");
  if (claimed.empty()) return;
  // Full marks for a claim that was right, and the fewest for one that overstated.
  const int overstated = static_cast<int>(level_named(claimed)) - static_cast<int>(level);
  record["severity_alignment"] = overstated == 0 ? 5 : overstated < 0 ? 2 : 1 - 3 * overstated;
}

const std::vector<std::string>& Ranker::entry_points_of(const SourceFunction& function) {
  const auto [entry, is_new] = entry_points_.try_emplace(&function);
  if (!is_new) return entry->second;
  for (const EntryPoint* point : index_.entry_points_reaching(function))
    if (entry->second.size() < max_entry_points)
      entry->second.insert(entry->second.begin(), index_.function(*point).name);
  return entry->second;
}

std::vector<std::string> Ranker::trace(Case& one, Level& level) {
  // A stack that ran out is far too deep for a report to show where it began.
  if (one.is_reproduced && one.fault.family != Family::recursion) return callers_on_stack(one);
  const SourceFunction* function = index_.function_at(one.file, one.line);
  if (const FileRole role = role_by_name(one.file);
      !one.is_reproduced && (role == FileRole::test || role == FileRole::harness)) {
    one.reasoning.push_back("Lowered, as " + one.file + " is test code.");
    level = Level::low;
    return {};
  }
  if (!function || index_.entry_points().empty()) return {};
  const std::vector<std::string>& entries = entry_points_of(*function);
  if (entries.empty() && one.is_reproduced) return {};
  if (entries.empty()) {
    one.reasoning.push_back("Lowered, as no entry point that takes untrusted bytes calls " +
                            function->name + ".");
    level = step(level, -1);
  } else {
    one.reasoning.push_back(fmt::format("The entry point {} may call {} ({}:{}).", entries.back(),
                                        function->name, function->file, function->line));
  }
  return entries;
}

void Ranker::rank(Case& one) {
  json::object& record = *one.record;
  Level level = one.fault.level;
  if (!one.preconditions.empty()) {
    level = std::min(level, limit_of(one.preconditions.size()));
    one.reasoning.push_back(fmt::format("Its preconditions allow {} at most: {}.",
                                        level_name(limit_of(one.preconditions.size())),
                                        join(one.preconditions, "; ")));
  }
  const std::vector<std::string> callers = trace(one, level);
  const ThreatMatch match = threats_.match(one.fault, {one.function, one.file}, callers);
  level = apply_status(one, match, apply_access(one, match.threat, level));

  set_severity(record, level);
  record["preconditions"] = json_array(one.preconditions);
  if (!one.function.empty()) record["function"] = one.function;
  if (!callers.empty()) record["entry_point"] = callers.back();
  if (one.fault.cwe > 0) record["cwe"] = fmt::format("CWE-{}", one.fault.cwe);
  record["rationale"] = join(one.reasoning, " ");
  record["reasoning"] = json_array(one.reasoning);
}

void assign_identities(Sources& sources, Cases& cases) {
  std::map<std::string, int> taken;
  for (Case& one : cases) {
    // By family, so that a claim keeps its identity when a crash proves it.
    const std::string kind = one.fault.family == Family::other
                                 ? squeezed(text_of(*one.record, "category"))
                                 : std::string(family_name(one.fault.family));
    std::string text =
        join({kind, one.file, one.function, sources.fingerprint(one.file, one.line)}, "\n");
    if (one.file.empty()) text += text_of(*one.record, "source");
    if (const int earlier = taken[text]++) text += fmt::format("\n{}", earlier);
    (*one.record)["identity"] = sha256(text).substr(0, 16);
  }
}

}  // namespace crs::triage
