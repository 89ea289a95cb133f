// From claims to records and cases.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <crs/toolkit/text.hpp>
#include <cstdlib>
#include <set>
#include <tuple>

#include "crashes/grouping.hpp"
#include "crashes/screening.hpp"
#include "draft.hpp"
#include "ranking/rank.hpp"
#include "record.hpp"

namespace crs::triage {
namespace {

/// Claims of one category this near, in one function, are one.
constexpr int near_lines = 10;
/// A claim with no proof ranks below any crash.
constexpr double max_confidence = 6;

struct Located {
  const Claim* claim = nullptr;
  size_t record = 0;
  size_t missing = 0;
  std::string file;
  int line = 0;
  std::string function;
  FaultClass fault;
  std::optional<CrashReport> crash = {};  ///< From a log, in the target's paths.
};

void set_aside(json::object& record, std::string_view reason, const std::string& rationale) {
  refute(record, reason, rationale);
  record["verify_verdict"] = "needs_manual_test";
}

/// Where the target was when each scan was made. A scan covers libraries beside it too, whose
/// files may have the names of the target's own.
class ScanRoots {
 public:
  ScanRoots(Sources& sources, const std::map<size_t, const Claim*>& claims) {
    for (const auto& [index, claim] : claims)
      if (const Resolved& file = sources.resolve(claim->file); claim->scan && !file.path.empty())
        files_[scan_of(*claim)][file.root].insert(file.path);
  }

  /// The root under which the scan names more of the target's files than under this claim's.
  std::optional<std::string> better_than(const Claim& claim, const std::string& own) const {
    const auto scan = files_.find(scan_of(claim));
    if (scan == files_.end() || !scan->second.contains(own)) return std::nullopt;
    for (const auto& [root, files] : scan->second)
      // A tool may give some paths in full and others from its working folder.
      if (root.starts_with('/') == own.starts_with('/') &&
          files.size() > scan->second.at(own).size())
        return root;
    return std::nullopt;
  }

 private:
  using Scan = std::pair<std::string, int>;

  static Scan scan_of(const Claim& claim) {
    return {claim.source.substr(0, claim.source.rfind('#')), claim.scan};
  }

  std::map<Scan, std::map<std::string, std::set<std::string>>> files_;
};

/// Empty for a claim whose place is in the target.
std::string why_not_located(const Located& found, Sources& sources, const ScanRoots& roots) {
  const Claim& claim = *found.claim;
  const Resolved& given = sources.resolve(claim.file);
  if (found.file.empty()) return claim.file.empty() ? "it names no file" : given.problem;
  if (const auto root = roots.better_than(claim, given.root))
    return fmt::format("{} is outside the target, which its scan has at {}/", claim.file,
                       root->empty() ? "." : *root);
  const size_t lines = sources.lines(found.file).size();
  if (static_cast<size_t>(found.line) <= lines) return {};
  return fmt::format("{} ends at line {}, so line {} is of another version or another project",
                     found.file, lines, found.line);
}

std::optional<Located> locate(Draft& draft, size_t index, const Claim& claim,
                              const ScanRoots& roots) {
  json::object& record = draft.records[index];
  if (!claim.dismissal.empty()) {
    refute(record, "not_actionable", claim.dismissal);
    return std::nullopt;
  }
  if (!claim.problem.empty()) {
    set_aside(record, "doesnt_exist", "It could not be read: " + claim.problem + ".");
    return std::nullopt;
  }
  Located found{
      &claim,
      index,
      record["missing_fields"].as_array().size(),
      draft.sources.resolve(claim.file).path,
      claim.line,
      claim.function,
      claim.crash ? class_of(*claim.crash) : class_of(claim.cwe, claim.category, claim.title)};
  if (claim.offset) found.line = draft.sources.line_at(found.file, *claim.offset);
  if (claim.crash) found.crash = draft.sources.in_target(*claim.crash);
  const Frame* frame = found.crash ? place_of(*found.crash) : nullptr;
  if (frame)
    std::tie(found.file, found.line, found.function) =
        std::tuple(frame->file, frame->line, short_function(frame->function));
  // With no source to hold it against, a log's own word for the place is all there is.
  const bool is_taken = frame && (frame->line == 0 || !draft.sources.has_code());
  if (const std::string why = is_taken ? "" : why_not_located(found, draft.sources, roots);
      !why.empty()) {
    set_aside(record, "doesnt_exist", "It could not be located: " + why + ".");
    return std::nullopt;
  }
  if (const SourceFunction* function = draft.index.function_at(found.file, found.line))
    found.function = function->name;
  set_place(record, found.file, found.line);
  return found;
}

/// The reproduced crashes, by the places where they fail.
class CrashSites {
 public:
  explicit CrashSites(Cases& cases) {
    for (Case& one : cases)
      for (const Frame& site : one.sites) by_file_[site.file].emplace_back(&site, &one);
  }

  /// A claim of the same class may be a few lines off within the function. One whose class is
  /// unknown must be at the very line, and one of another class is another matter.
  Case* proof_of(const Located& claim) {
    Case* nearest = nullptr;
    int least = near_lines + 1;
    for (const auto& [site, one] : by_file_[claim.file]) {
      const int distance = std::abs(site->line - claim.line);
      const bool in_function =
          claim.function.empty() || short_function(site->function).ends_with(claim.function);
      const bool fits = claim.fault.family == one->fault.family
                            ? in_function
                            : claim.fault.family == Family::other && distance == 0;
      if (claim.line > 0 && fits && distance < least)
        std::tie(nearest, least) = std::pair(one, distance);
    }
    return nearest;
  }

 private:
  std::map<std::string, std::vector<std::pair<const Frame*, Case*>>> by_file_;
};

/// The claims that stand, by file, kind and line.
class Survivors {
 public:
  Case* duplicate_of(const Located& claim) const {
    Case* same = near(category_key(claim), claim, claim.line > 0 ? near_lines : 0);
    // Two tools name one class differently.
    return same || claim.fault.family == Family::other ? same : near(family_key(claim), claim, 0);
  }

  void add(const Located& claim, Case& one) {
    cases_.emplace(std::pair(category_key(claim), claim.line), &one);
    cases_.emplace(std::pair(family_key(claim), claim.line), &one);
  }

 private:
  static std::string category_key(const Located& located) {
    const Claim& claim = *located.claim;
    return fmt::format("{}\n{}\n{}", located.file, located.line > 0,
                       squeezed(claim.category.empty() ? claim.title : claim.category));
  }

  static std::string family_key(const Located& claim) {
    return fmt::format("{}\n{}", claim.file, family_name(claim.fault.family));
  }

  /// One rule may report several classes, as both a leak and a double free.
  Case* near(const std::string& key, const Located& claim, int distance) const {
    for (auto found = cases_.lower_bound({key, claim.line - distance});
         found != cases_.end() && found->first.first == key &&
         found->first.second - distance <= claim.line;
         ++found) {
      const std::string& function = found->second->function;
      if (!function.empty() && !claim.function.empty() && function != claim.function) continue;
      const Family family = found->second->fault.family;
      if (family == claim.fault.family || std::min(family, claim.fault.family) == Family::other)
        return found->second;
    }
    return nullptr;
  }

  std::multimap<std::pair<std::string, int>, Case*> cases_;
};

/// It happened somewhere, so it needs no precondition, but nothing has shown it here.
Case logged_case(Case one, const CrashReport& crash, const std::string& place) {
  json::object& record = *one.record;
  record["from_log"] = true;
  record["confidence"] = max_confidence;
  record["crash"] = crash_to_json(abridged(crash));
  one.reasoning.push_back(
      fmt::format("Not reproduced: a log says that at {} it {}.", place, one.fault.effect));
  return one;
}

/// Logs are grouped as crashes are, by what their stacks and objects have in common.
class LoggedFaults {
 public:
  Case* duplicate_of(const CrashReport& crash) const {
    for (const std::string& key : cause_keys(crash))
      if (const auto found = cases_.find(key); found != cases_.end()) return found->second;
    return nullptr;
  }

  void add(const CrashReport& crash, Case& one) {
    for (std::string& key : cause_keys(crash)) cases_.emplace(std::move(key), &one);
    // A group is as bad as its worst member.
    one.fault.level = std::max(one.fault.level, class_of(crash).level);
  }

 private:
  std::map<std::string, Case*> cases_;
};

Case case_of(Draft& draft, const Located& located) {
  const Claim& claim = *located.claim;
  Case one{&draft.records[located.record], located.file, located.line, located.function,
           located.fault};
  const std::string place = one.line > 0 ? fmt::format("{}:{}", one.file, one.line) : one.file;
  append(*one.record, "first_links", json::string(place));
  if (located.crash) return logged_case(one, *located.crash, place);
  if (one.fault.effect.empty()) {
    one.fault.level = level_named(claim.severity);
    one.reasoning.push_back("Unproven: no input shows the fault that is claimed at " + place + ".");
  } else {
    one.reasoning.push_back(
        fmt::format("Unproven: the claim is that {} {}.", place, one.fault.effect));
  }
  one.preconditions = claim.preconditions;
  if (one.preconditions.empty())
    one.preconditions = {"an input that triggers it, and none is known"};
  (*one.record)["confidence"] =
      std::round(10 * max_confidence * claim.confidence.value_or(0.5)) / 10;
  return one;
}

}  // namespace

void describe_claim(json::object& record, const Claim& claim) {
  record["title"] = !claim.problem.empty() ? "Input that could not be read"
                    : claim.title.empty()  ? claim.category
                                           : claim.title;
  record["category"] = claim.category;
  record["claimed_severity"] = claim.severity;
  set_place(record, claim.file, claim.line);
  for (const auto& [name, is_missing] : {std::pair{"file", claim.file.empty()},
                                         {"line", claim.line == 0},
                                         {"category", claim.category.empty()},
                                         {"severity", claim.severity.empty()},
                                         {"title", claim.title.empty()},
                                         {"description", claim.description.empty()},
                                         {"exploit_scenario", claim.scenario.empty()},
                                         {"recommendation", claim.recommendation.empty()}})
    if (is_missing) append(record, "missing_fields", name);
  if (!claim.description.empty()) record["description"] = claim.description;
  if (!claim.scenario.empty()) record["exploit_scenario"] = claim.scenario;
  if (!claim.recommendation.empty()) record["recommendation"] = claim.recommendation;
}

void judge_claims(Draft& draft, const std::map<size_t, const Claim*>& claims) {
  std::vector<Located> located;
  const ScanRoots roots(draft.sources, claims);
  for (const auto& [index, claim] : claims)
    if (auto found = locate(draft, index, *claim, roots)) located.push_back(std::move(*found));
  // Of duplicates, a log survives, and then the most complete.
  std::ranges::sort(located, {}, [](const Located& one) {
    return std::tuple(!one.crash, one.missing, one.record);
  });

  CrashSites crashes(draft.cases);
  Survivors survivors;
  LoggedFaults logged;
  for (const Located& claim : located) {
    json::object& record = draft.records[claim.record];
    if (Case* crash = crashes.proof_of(claim)) {
      absorb(*crash->record, record,
             fmt::format("Proven by {}, a crash that reproduces at {}:{}.",
                         text_of(*crash->record, "id"), crash->file, crash->line));
      continue;
    }
    Case* same = claim.crash ? logged.duplicate_of(*claim.crash) : survivors.duplicate_of(claim);
    if (same) {
      absorb(*same->record, record, "The same claim as " + text_of(*same->record, "id") + ".");
    } else {
      same = &draft.cases.emplace_back(case_of(draft, claim));
      survivors.add(claim, *same);
    }
    if (claim.crash) logged.add(*claim.crash, *same);
  }
}

}  // namespace crs::triage
