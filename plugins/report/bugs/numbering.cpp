#include "bugs/numbering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/accepted.hpp>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "documents/results.hpp"

namespace crs::report {
namespace {

std::string folder_name(size_t number) { return fmt::format("bug_{:02}", number); }

/// Reproduced, then reviewed, then unproven, and otherwise in the order given.
std::vector<FinalBug*> by_proof(std::vector<FinalBug>& bugs) {
  std::vector<FinalBug*> order;
  for (FinalBug& final : bugs) order.push_back(&final);
  std::ranges::sort(order, {}, [](const FinalBug* final) {
    return std::tuple(!final->bug.is_reproduced(), final->bug.proof != "reviewed", final);
  });
  return order;
}

/// What the proposers said, by the artifacts that it is about, since merges change findings' ids.
class Repairs {
 public:
  explicit Repairs(const std::vector<json::value>& reports) {
    for (const json::value& report : reports) {
      for (const json::value& patch : array_at(report, "patches"))
        siblings_[text_at(patch, "patch")] = array_at(patch, "siblings");
      for (const std::string& input : texts_at(report, "inputs"))
        analyses_[input] = &member(report, "analysis");
    }
  }

  json::array siblings_of(const JudgedPatch& patch) const {
    const auto found = siblings_.find(patch.patch);
    return found == siblings_.end() ? json::array() : found->second;
  }

  json::value analysis_of(const Bug& bug) const {
    for (const BugInput& input : bug.inputs)
      if (const auto found = analyses_.find(input.artifact); found != analyses_.end())
        return *found->second;
    return {};
  }

 private:
  std::map<std::string, json::array> siblings_;
  std::unordered_map<std::string, const json::value*> analyses_;
};

PatchEntry entry_for(const JudgedPatch& patch, const std::string& name, const RankedBug* about,
                     const Repairs& repairs) {
  PatchEntry entry{name, patch.diff, patch.result, patch.patch};
  entry.result["name"] = name;
  entry.result["status"] = patch_status(patch.result);
  if (about) entry.result["identity"] = about->bug.identity;
  if (about && about->bug.is_reproduced()) entry.result["bug"] = about->name;
  if (json::array siblings = repairs.siblings_of(patch); !siblings.empty())
    entry.result["siblings"] = std::move(siblings);
  return entry;
}

/// A patch for a bug that another hid applies only after that one's.
void name_earlier_patches(Numbered& numbered) {
  for (PatchEntry& entry : numbered.patches) {
    const auto earlier =
        std::ranges::find(numbered.patches, text_at(entry.result, "after"), &PatchEntry::artifact);
    if (earlier != numbered.patches.end()) entry.result["apply_after"] = earlier->name;
  }
}

bool is_fixed(const RankedBug& ranked, const Numbered& numbered) {
  return ranked.patch && patch_status(numbered.patches[*ranked.patch].result) == "patch verified";
}

std::string status_of(const RankedBug& ranked, const Numbered& numbered, bool patching) {
  if (ranked.bug.finding.contains("accepted")) return "accepted";
  if (!ranked.bug.is_reproduced() && ranked.bug.proof != "reviewed")
    return ranked.bug.finding.contains("from_log") ? "not reproduced" : "unproven";
  if (ranked.patch) return patch_status(numbered.patches[*ranked.patch].result);
  return patching ? "no patch" : ranked.bug.proof;
}

json::object ranking_row(const RankedBug& ranked, const Numbered& numbered, bool patching) {
  const Bug& bug = ranked.bug;
  json::object row{{"name", ranked.name}, {"finding", bug.id}, {"identity", bug.identity}};
  row["short_identity"] = short_identity(bug.identity);
  if (bug.finding.contains("accepted")) row["accepted"] = true;
  if (!bug.severity.empty()) row["severity"] = bug.severity;
  // A gate must not wave a bug through because nobody rated it.
  row["level"] = bug.severity.empty() ? "HIGH" : bug.severity;
  row["kind"] = bug.category;
  row["place"] = place_of(bug.file, bug.line);
  row["proof"] = bug.proof == "reproduced" && bug.inputs.empty() ? "none" : bug.proof;
  if (const json::value* baseline = bug.finding.if_contains("baseline"))
    row["baseline"] = *baseline;
  row["inputs"] = bug.inputs.size();
  if (ranked.patch) row["patch"] = numbered.patches[*ranked.patch].name;
  row["status"] = status_of(ranked, numbered, patching);
  return row;
}

json::array ranking_of(const Numbered& numbered, bool patching) {
  json::array ranking;
  std::unordered_map<std::string, int> uses;
  for (const RankedBug& ranked : numbered.bugs) {
    json::object row = ranking_row(ranked, numbered, patching);
    if (const int use = ++uses[ranked.bug.identity]; use > 1)
      row["identity"] = fmt::format("{}-{}", ranked.bug.identity, use);
    ranking.push_back(std::move(row));
  }
  return ranking;
}

size_t count_where(const Numbered& numbered, std::string_view name, std::string_view value) {
  return std::ranges::count_if(numbered.patches, [&](const PatchEntry& patch) {
    const json::value* found = patch.result.if_contains(name);
    return found && found->is_string() && found->get_string() == value;
  });
}

}  // namespace

Numbered number(std::vector<FinalBug> bugs, const std::vector<JudgedPatch>& patches,
                const std::vector<json::value>& repairs) {
  const Repairs said(repairs);
  Numbered numbered;
  std::set<size_t> placed;
  size_t next = 0;
  for (FinalBug* final : by_proof(bugs)) {
    const bool has_folder = final->bug.is_reproduced();
    const std::string folder = has_folder || final->best_patch ? folder_name(next++) : "";
    const std::string name = has_folder ? folder : final->bug.id;
    RankedBug& ranked = numbered.bugs.emplace_back(RankedBug{std::move(final->bug), name, {}});
    if (final->best_patch) {
      placed.insert(*final->best_patch);
      ranked.patch = numbered.patches.size();
      numbered.patches.push_back(entry_for(patches[*final->best_patch], folder, &ranked, said));
    }
    if (!is_fixed(ranked, numbered)) ranked.analysis = said.analysis_of(ranked.bug);
  }
  for (size_t index = 0; index < patches.size(); ++index) {
    if (!patches[index].is_given || placed.contains(index)) continue;
    const auto about = std::ranges::find(numbered.bugs, patches[index].bug,
                                         [](const RankedBug& one) -> auto& { return one.bug.id; });
    numbered.patches.push_back(entry_for(patches[index], folder_name(next++),
                                         about == numbered.bugs.end() ? nullptr : &*about, said));
  }
  name_earlier_patches(numbered);
  return numbered;
}

json::object final_triage(json::object triage, const Numbered& numbered, bool patching) {
  std::unordered_map<std::string, const RankedBug*> reproduced;
  for (const RankedBug& ranked : numbered.bugs)
    if (ranked.bug.is_reproduced()) reproduced[ranked.bug.id] = &ranked;
  for (json::value& finding : triage["findings"].as_array()) {
    const auto found = reproduced.find(text_at(finding, "id"));
    if (found == reproduced.end()) continue;
    finding = found->second->bug.finding;
    finding.get_object()["bug"] = found->second->name;
    finding.get_object()["proof"] = "reproduced";
  }
  if (!triage.contains("summary")) sort_and_count(triage);
  triage.emplace("triage_completed", true);
  triage["ranking"] = ranking_of(numbered, patching);
  return triage;
}

json::object patch_summary(const Numbered& numbered, const std::string& repo) {
  json::array results;
  for (const PatchEntry& patch : numbered.patches) results.push_back(patch.result);
  json::array unfixed;
  size_t without_patch = 0;
  for (const RankedBug& ranked : numbered.bugs) {
    if (!ranked.bug.is_reproduced() || is_fixed(ranked, numbered) ||
        ranked.bug.finding.contains("accepted"))
      continue;
    without_patch += !ranked.patch;
    json::object entry{{"bug", ranked.name}, {"id", ranked.bug.id}, {"title", ranked.bug.title}};
    if (ranked.analysis.is_object()) entry["analysis"] = ranked.analysis;
    unfixed.push_back(std::move(entry));
  }
  const size_t patched = results.size();
  const bool is_static = patched > 0 && count_where(numbered, "mode", "static") == patched;
  return {{"patch_completed", true},
          {"mode", is_static ? "static" : "exec"},
          {"repo", repo},
          {"summary",
           {{"input_count", patched + without_patch},
            {"patched", patched},
            {"no_patch", without_patch},
            {"accepted", count_where(numbered, "review", "ACCEPT")},
            {"rejected", count_where(numbered, "review", "REJECT")},
            {"ladder_passed", count_where(numbered, "verified", "ladder_passed")},
            {"verified", count_where(numbered, "status", "patch verified")},
            {"needs_review", count_where(numbered, "status", "patch needs review")},
            {"already_applied", count_where(numbered, "status", "patch already applied")},
            {"failed", count_where(numbered, "status", "patch failed")},
            {"untested", count_where(numbered, "status", "patch untested")}}},
          {"findings", std::move(results)},
          {"unfixed", std::move(unfixed)}};
}

}  // namespace crs::report
