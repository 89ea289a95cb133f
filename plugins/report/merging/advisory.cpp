#include "merging/advisory.hpp"

#include <fmt/chrono.h>

#include <crs/toolkit/accepted.hpp>
#include <crs/toolkit/text.hpp>

#include "documents/escape.hpp"
#include "documents/results.hpp"

namespace crs::report {
namespace {

using Sections = std::vector<std::pair<const char*, std::string>>;

std::string weakness_of(const Bug& bug) {
  const json::value finding = bug.finding;
  const std::string cwe = text_at(finding, "cwe"), function = text_at(finding, "function");
  return fmt::format("{}{}{}, at {}.", bug.category, cwe.empty() ? "" : " (" + cwe + ")",
                     function.empty() ? "" : " in " + function, place_of(bug.file, bug.line));
}

std::string impact_of(const Bug& bug) {
  const json::value finding = bug.finding;
  const std::vector<std::string> reasoning = texts_at(finding, "reasoning");
  std::string text = reasoning.empty() ? text_at(finding, "rationale") : reasoning.front();
  if (const std::string entry = text_at(finding, "entry_point"); !entry.empty())
    text += fmt::format(" A crafted input gets there through {}.", entry);
  if (const std::string needs = join(texts_at(finding, "preconditions"), "; "); !needs.empty())
    text += " It needs " + needs + ".";
  if (!bug.severity.empty())
    text += fmt::format(" Triage rates it {}, from the kind of fault and the threat model.",
                        bug.severity);
  return text + " The failure was reproduced in a test build. Nothing worse was tried or shown.";
}

std::string range_of(const Project& project, const Bug& bug) {
  const json::value finding = bug.finding;
  if (const std::string known = text_at(member(finding, "history"), "summary"); !known.empty())
    return known;
  return fmt::format(
      "It was seen in the files that were scanned{}. No other version was tried.",
      project.head.empty() ? "" : ", in a checkout of " + project.head.substr(0, 12));
}

std::string fix_of(const PatchEntry* patch) {
  const std::string status = patch ? patch_status(patch->result) : "";
  if (status == "patch verified")
    return "A patch stops the crash and passed every check. It has not been merged or released.";
  if (status == "patch needs review")
    return "A patch stops the crash, but needs review. " +
           join(texts_at(patch->result, "doubts"), " ");
  return "No fix is known.";
}

Sections sections_of(const Project& project, const Bug& bug, const PatchEntry* patch) {
  return {{"Weakness", weakness_of(bug)},
          {"Impact", impact_of(bug)},
          {"Affected versions", range_of(project, bug)},
          {"Fix", fix_of(patch)}};
}

json::object affected_of(const Project& project, const json::value& history) {
  json::object affected = {{"versions", array_at(history, "affected_tags")}};
  const std::string first = text_at(member(history, "first_seen"), "commit");
  if (first.empty()) return affected;
  json::array events;
  events.push_back(json::object{{"introduced", first}});
  events.push_back(json::object{{"last_affected", text_at(history, "last_seen")}});
  affected["ranges"].emplace_array().push_back(
      json::object{{"type", "GIT"},
                   {"repo", project.repository.empty() ? project.name : project.repository},
                   {"events", std::move(events)}});
  return affected;
}

}  // namespace

std::string advisory_markdown(const Project& project, const Bug& bug, const PatchEntry* patch) {
  std::string text = fmt::format(
      "# {}: {}\n\nA draft for bug {}. Read it before you publish it, and publish no input before "
      "its fix.\n",
      markdown_text(project.name), markdown_text(bug.title),
      markdown_text(short_identity(bug.identity)));
  for (const auto& [title, prose] : sections_of(project, bug, patch))
    text += fmt::format("\n## {}\n\n{}\n", title, markdown_text(prose));
  if (patch && text_at(patch->result, "verified") == "ladder_passed")
    text += "\n" + markdown_block(patch->diff, "diff");
  return text;
}

json::object advisory_osv(const Project& project, const Bug& bug, const PatchEntry* patch) {
  const json::value finding = bug.finding;
  std::vector<std::string> details;
  for (const auto& section : sections_of(project, bug, patch))
    details.push_back(markdown_text(section.second));
  json::object specific = {{"identity", bug.identity}};
  if (!bug.severity.empty()) specific["severity"] = bug.severity;
  if (const std::string cwe = text_at(finding, "cwe"); !cwe.empty())
    specific["cwe_ids"] = json_array({cwe});
  json::object record = {
      {"schema_version", "1.6.0"},
      // The prefix of records that belong to no database.
      {"id", "x_CRS-" + uri_of(bug.identity)},
      {"modified", fmt::format("{:%F}T00:00:00Z", fmt::gmtime(std::time(nullptr)))},
      {"summary", visible(head(project.name + ": " + bug.title, 116))},
      {"details", join(details, "\n\n")},
      {"database_specific", std::move(specific)}};
  if (finding.get_object().contains("history"))
    record["affected"].emplace_array().push_back(affected_of(project, member(finding, "history")));
  return record;
}

}  // namespace crs::report
