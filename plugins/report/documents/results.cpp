#include "documents/results.hpp"

#include <fmt/format.h>

#include <unordered_map>

namespace crs::report {

std::string place_of(std::string_view file, int64_t line) {
  return file.empty() || line <= 0 ? std::string(file) : fmt::format("{}:{}", file, line);
}

std::string place_of(const json::value& site) {
  return place_of(text_at(site, "file"), integer_at(site, "line"));
}

std::string patch_status(const json::value& result) {
  const std::string verified = text_at(result, "verified");
  if (verified == "ladder_failed") return "patch failed";
  if (verified != "ladder_passed") return "patch untested";
  if (!texts_at(result, "doubts").empty()) return "patch needs review";
  return flag_at(result, "already_applied") ? "patch already applied" : "patch verified";
}

std::string ListedBug::title() const {
  for (const char* name : {"title", "category"})
    if (std::string text = text_at(finding, name); !text.empty()) return text;
  return "Finding " + text_at(finding, "id");
}

Results::Results(std::string target_name, json::value final_triage, json::value summary,
                 std::map<std::string, std::string> diffs)
    : target(std::move(target_name)),
      triage(std::move(final_triage)),
      patch_summary(std::move(summary)) {
  for (const json::value& result : array_at(patch_summary, "findings")) {
    const std::string name = text_at(result, "name");
    patches.emplace(name, ListedPatch{&result, std::move(diffs[name])});
  }
  std::map<std::string, const json::value*> analyses;
  for (const json::value& unfixed : array_at(patch_summary, "unfixed"))
    analyses[text_at(unfixed, "bug")] = unfixed.as_object().if_contains("analysis");

  std::unordered_map<std::string, const json::value*> findings;
  for (const json::value& finding : array_at(triage, "findings")) {
    const std::string verdict = text_at(finding, "verdict");
    if (verdict == "true_positive") findings[text_at(finding, "id")] = &finding;
    if (verdict == "false_positive") set_aside.push_back(&finding);
  }
  for (const json::value& row : array_at(triage, "ranking")) {
    ListedBug& bug = bugs.emplace_back(ListedBug{row, *findings.at(text_at(row, "finding"))});
    if (const auto patch = patches.find(text_at(row, "patch")); patch != patches.end())
      bug.patch = &patch->second;
    if (const auto analysis = analyses.find(text_at(row, "name")); analysis != analyses.end())
      bug.analysis = analysis->second;
    proven += bug.is_proven();
    fixed += bug.is_fixed();
    to_review += bug.needs_review();
  }
}

}  // namespace crs::report
