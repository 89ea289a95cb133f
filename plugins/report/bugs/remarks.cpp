#include "bugs/remarks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/accepted.hpp>
#include <crs/toolkit/text.hpp>

#include "documents/results.hpp"

namespace crs::report {
namespace {

void note(Conclusion& conclusion, const std::string& sentence) {
  json::value& notes = conclusion.triage["notes"];
  (notes.is_array() ? notes.get_array() : notes.emplace_array()).emplace_back(sentence);
}

void set_on(FinalBug& final, Conclusion& conclusion, const char* name, const json::value& value) {
  final.bug.finding[name] = value;
  for (json::value& finding : conclusion.triage["findings"].as_array())
    if (text_at(finding, "id") == final.bug.id) {
      finding.as_object()[name] = value;
      return;
    }
}

void add_acceptances(const Task& task, Conclusion& conclusion) {
  const std::vector<Acceptance> accepted = read_acceptances(task);
  for (FinalBug& final : conclusion.bugs) {
    const Acceptance* one = acceptance_of(accepted, final.bug.identity);
    if (!one) continue;
    json::object entry = {{"reason", one->reason}};
    if (!one->expires.empty()) entry["expires"] = one->expires;
    set_on(final, conclusion, "accepted", entry);
  }
  for (const Acceptance& one : accepted) {
    const auto is_named = [&](const FinalBug& final) {
      return names_identity(one.identity, final.bug.identity);
    };
    if (std::ranges::none_of(conclusion.bugs, is_named))
      note(conclusion, fmt::format("crs.json accepts {}, which matches no bug of this run. It may "
                                   "be fixed, changed, or not found this time.",
                                   one.identity));
    else if (one.has_expired())
      note(conclusion, fmt::format("crs.json accepted {} until {}, so it counts again.",
                                   one.identity, one.expires));
  }
}

std::string reason_of(const json::value& result) {
  for (const json::value& tier : array_at(result, "tiers"))
    if (text_at(tier, "state") == "failed") return text_at(tier, "summary");
  const std::vector<std::string> doubts = texts_at(result, "doubts");
  if (!doubts.empty()) return join(doubts, " ");
  if (text_at(result, "verified") != "ladder_passed")
    return text_at(result, "untested_reason", "The verifier gave no reason.");
  return "It fixes " + text_at(result, "bug", text_at(result, "id")) + ".";
}

}  // namespace

void add_remarks(const Task& task, Conclusion& conclusion) {
  try {
    add_acceptances(task, conclusion);
  } catch (const Error& error) {
    note(conclusion, fmt::format("No bug is accepted, and no setting applied: {}.", error.what()));
  }
  for (const Artifact& history : task.inputs("bug-history/1"))
    for (FinalBug& final : conclusion.bugs)
      if (final.bug.identity == history.label("identity")) {
        set_on(final, conclusion, "history", parse_json(history));
        note(conclusion, fmt::format("{}: {}", short_identity(final.bug.identity),
                                     text_at(parse_json(history), "summary")));
      }
}

void emit_notices(const Task& task, const json::object& triage, const Numbered& numbered) {
  if (const json::value* notes = triage.if_contains("notes"))
    task.emit("notice/1", pretty_json(json::object{{"lines", *notes},
                                                   {"incomplete", triage.contains("incomplete")}}));
  std::multimap<std::string, json::object> by_name;
  for (const PatchEntry& patch : numbered.patches) {
    const json::value result = patch.result;
    const std::string name = text_at(result, "patch_source"), status = patch_status(result);
    if (name.empty()) continue;
    const char* level = text_at(result, "verified") != "ladder_passed" ? "failed"
                        : status == "patch needs review"               ? "review"
                                                                       : "none";
    by_name.emplace(name, json::object{{"diff", name},
                                       {"folder", "PATCHES/" + patch.name},
                                       {"verdict", status.substr(status.find(' ') + 1)},
                                       {"level", level},
                                       {"reason", reason_of(result)}});
  }
  json::array rows;
  for (auto& entry : by_name) rows.push_back(std::move(entry.second));
  if (!rows.empty()) task.emit("given-diffs/1", pretty_json(json::object{{"diffs", rows}}));
}

}  // namespace crs::report
