#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/triage.hpp>
#include <map>
#include <set>
#include <tuple>

namespace crs {
namespace {

Bug bug_of(const json::value& finding) {
  Bug bug;
  bug.id = text_at(finding, "id");
  bug.title = text_at(finding, "title");
  bug.file = text_at(finding, "file");
  bug.line = static_cast<int>(integer_at(finding, "line"));
  bug.category = text_at(finding, "category");
  bug.severity = text_at(finding, "severity");
  bug.proof = text_at(finding, "proof");
  bug.harness = text_at(finding, "harness");
  bug.minimised = text_at(finding, "minimised");
  bug.identity = text_at(finding, "identity");
  if (bug.identity.empty()) bug.identity = derived_identity(bug);
  bug.finding = finding.as_object();
  return bug;
}

/// A plugin may list members on the true positive, on its duplicates, or on both.
void add_inputs(Bug& bug, const std::vector<const json::value*>& group) {
  std::map<std::string, const json::value*> finding_of;
  for (const json::value* finding : group) {
    const json::array& inputs = array_at(*finding, "inputs");
    if (inputs.size() == 1) finding_of[texts_at(*finding, "inputs").at(0)] = finding;
    if (member(*finding, "input").is_string()) finding_of[text_at(*finding, "input")] = finding;
  }
  std::set<std::string> seen;
  for (const json::value* finding : group) {
    for (const std::string& id : texts_at(*finding, "inputs")) {
      if (!seen.insert(id).second) continue;
      const json::value* own = finding_of[id];
      bug.inputs.push_back({id, own ? text_at(*own, "harness", bug.harness) : bug.harness,
                            own ? text_at(*own, "id") : ""});
    }
  }
}

int position_in(std::initializer_list<std::string_view> order, const std::string& value) {
  return static_cast<int>(std::ranges::find(order, value) - order.begin());
}

/// Equal bugs go by their place, as an id depends on what a search met first. Ids compare by length
/// first, so that f1000 follows f999.
using SortKey =
    std::tuple<int, int, double, int64_t, std::string, int64_t, std::string, size_t, std::string>;

SortKey sort_key(const json::value& finding) {
  const std::string id = text_at(finding, "id");
  const int verdict = position_in({"true_positive", "duplicate"}, text_at(finding, "verdict"));
  if (verdict != 0) return {verdict, 0, 0, 0, "", 0, "", id.size(), id};
  return {verdict,
          position_in({"HIGH", "MEDIUM", "LOW"}, text_at(finding, "severity")),
          -number_at(finding, "confidence"),
          -integer_at(finding, "severity_alignment"),
          text_at(finding, "file"),
          integer_at(finding, "line"),
          text_at(finding, "identity"),
          id.size(),
          id};
}

void sort_findings(json::array& findings) {
  std::vector<std::pair<SortKey, size_t>> order;
  order.reserve(findings.size());
  for (const json::value& finding : findings) order.emplace_back(sort_key(finding), order.size());
  std::ranges::sort(order);
  json::array sorted(findings.storage());
  sorted.reserve(findings.size());
  for (const auto& entry : order) sorted.push_back(std::move(findings[entry.second]));
  findings = std::move(sorted);
}

}  // namespace

std::string derived_identity(const Bug& bug) {
  // A title that names only the kind of fault is the same for many bugs of a file.
  const bool is_bare = bug.title == bug.category || bug.title.starts_with(bug.category + "(");
  const std::string line = is_bare ? ":" + std::to_string(bug.line) : "";
  return sha256(join({bug.file + line, bug.category, bug.title}, "\n")).substr(0, 16);
}

std::vector<Bug> bugs_in(const json::value& triage) {
  std::map<std::string, std::vector<const json::value*>> duplicates;
  for (const json::value& finding : array_at(triage, "findings"))
    if (text_at(finding, "verdict") == "duplicate")
      duplicates[text_at(finding, "duplicate_of")].push_back(&finding);

  std::vector<Bug> bugs;
  for (const json::value& finding : array_at(triage, "findings")) {
    if (text_at(finding, "verdict") != "true_positive") continue;
    Bug& bug = bugs.emplace_back(bug_of(finding));
    std::vector<const json::value*> group = std::move(duplicates[bug.id]);
    group.insert(group.begin(), &finding);
    add_inputs(bug, group);
    if (bug.proof.empty()) bug.proof = bug.inputs.empty() ? "none" : "reproduced";
  }
  return bugs;
}

BugInput smallest_input(const Task& task, const Bug& bug) {
  if (!bug.minimised.empty()) return {bug.minimised, bug.harness, bug.id};
  if (bug.inputs.empty()) throw Error("finding " + bug.id + " has no input");
  return std::ranges::min(bug.inputs, {},
                          [&](const BugInput& input) { return task.find(input.artifact).size(); });
}

void sort_and_count(json::object& triage) {
  json::array& findings = triage["findings"].as_array();
  sort_findings(findings);
  std::map<std::string, int64_t> count;
  for (const json::value& finding : findings) {
    const std::string verdict = text_at(finding, "verdict");
    ++count[verdict];
    if (text_at(finding, "verify_verdict") == "needs_manual_test") ++count["needs_manual_test"];
    if (verdict == "true_positive") ++count[text_at(finding, "severity")];
  }
  const size_t inputs = findings.size();
  triage["summary"] = {
      {"input_count", inputs},
      {"duplicates", count["duplicate"]},
      {"false_positives", count["false_positive"]},
      {"true_positives", count["true_positive"]},
      {"needs_manual_test", count["needs_manual_test"]},
      {"by_severity",
       {{"HIGH", count["HIGH"]}, {"MEDIUM", count["MEDIUM"]}, {"LOW", count["LOW"]}}}};
}

}  // namespace crs
