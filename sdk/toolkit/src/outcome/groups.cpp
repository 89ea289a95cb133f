#include "outcome/groups.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <set>

namespace crs {
namespace {

/// Members that describe one fault, and would be false of another.
constexpr const char* kOfOneFault[] = {
    "minimised", "identity", "crash",    "sanitizer_output", "cwe",
    "reasoning", "grade",    "function", "impact",           "reproduction",
    "baseline",  "merged",   "inputs",   "entry_point",      "first_links"};

}  // namespace

Groups::Groups(json::value triage) {
  const json::array& findings = array_at(triage, "findings");
  for (size_t index = 0; index < findings.size(); ++index)
    positions_[text_at(findings[index], "id")] = index;
  for (Bug& bug : bugs_in(triage)) {
    if (!bug.is_reproduced()) continue;
    ids_.push_back(bug.id);
    members_[bug.id] = std::move(bug.inputs);
  }
  triage_ = std::move(triage.as_object());
}

json::object& Groups::record(const std::string& id) {
  return triage_["findings"].as_array()[positions_.at(id)].as_object();
}

std::vector<std::string> Groups::inputs(const std::string& id) const { return inputs_but(id, {}); }

std::vector<std::string> Groups::inputs_but(const std::string& id,
                                            const std::vector<std::string>& others) const {
  const auto members = members_.find(id);
  if (members == members_.end()) return {};
  const std::set<std::string> left_out(others.begin(), others.end());
  std::vector<std::string> kept;
  for (const BugInput& input : members->second)
    if (!left_out.contains(input.artifact)) kept.push_back(input.artifact);
  return kept;
}

const std::string& Groups::example(const std::string& id) const {
  const std::vector<BugInput>& members = members_.at(id);
  const auto own = std::ranges::find(members, id, &BugInput::finding);
  return (own == members.end() ? members.front() : *own).artifact;
}

bool Groups::holds_example(const std::string& id, const std::vector<std::string>& inputs) const {
  return std::ranges::count(inputs, example(id)) > 0;
}

std::string Groups::shown_by(const std::string& id) {
  return text_at(record(id), "minimised", example(id));
}

void Groups::show_by(const std::string& id, const std::string& input) {
  json::object& finding = record(id);
  finding["minimised"] = input;
  finding.erase("crash");
  finding.erase("sanitizer_output");
  const BugInput& member = *std::ranges::find(members_.at(id), input, &BugInput::artifact);
  if (!member.harness.empty()) finding["harness"] = member.harness;
}

void Groups::make_duplicate(const std::string& id, const std::string& of) {
  json::object& finding = record(id);
  finding["verdict"] = "duplicate";
  finding["duplicate_of"] = of;
  finding.erase("inputs");
}

void Groups::move(const std::vector<std::string>& inputs, const std::string& from,
                  const std::string& to) {
  const std::set<std::string> leaving(inputs.begin(), inputs.end());
  const auto leaves = [&](const BugInput& input) { return leaving.contains(input.artifact); };
  for (const BugInput& input : members_.at(from)) {
    if (!leaves(input)) continue;
    members_[to].push_back(input);
    if (!input.finding.empty() && input.finding != to) make_duplicate(input.finding, to);
  }
  std::erase_if(members_.at(from), leaves);
  changed_ = true;
}

void Groups::merge(const std::string& id, const std::string& into) {
  move(inputs(id), id, into);
  for (json::value& finding : triage_["findings"].as_array())
    if (text_at(finding, "duplicate_of") == id) finding.as_object()["duplicate_of"] = into;
  make_duplicate(id, into);
  json::object& merged = record(id);
  merged["severity"] = merged["verify_verdict"] = nullptr;
  merged["absorbed"] = json::array();
  merged["rationale"] = "The same cause as " + into + ": one minimal patch fixes both.";
  json::value& list = record(into)["merged"];
  (list.is_array() ? list.as_array() : list.emplace_array()).emplace_back(id);
}

std::string Groups::split(const std::string& id, const std::vector<std::string>& inputs,
                          const json::object& fault) {
  const BugInput first = *std::ranges::find(members_.at(id), inputs.front(), &BugInput::artifact);
  std::string new_id = first.finding;
  json::object finding = record(id);
  if (new_id.empty() || new_id == id) {  // The triage has no record for each input.
    for (int part = 2; new_id.empty() || positions_.contains(new_id); ++part)
      new_id = id + "-" + std::to_string(part);
    positions_[new_id] = triage_["findings"].as_array().size();
    triage_["findings"].as_array().emplace_back(json::object{{"source", first.artifact}});
  }
  for (const char* name : kOfOneFault) finding.erase(name);
  for (const auto& [name, value] : fault) finding[name] = value;
  finding["id"] = new_id;
  finding["source"] = text_at(record(new_id), "source", first.artifact);
  finding["input"] = first.artifact;
  if (!first.harness.empty()) finding["harness"] = first.harness;
  finding["identity"] = sha256(compact_json(finding["title"])).substr(0, 16);
  finding["split_from"] = id;
  finding["rationale"] = "It was grouped with " + id +
                         ", but a patch that passed fixes only one of the two. It has that "
                         "finding's severity.";
  record(new_id) = std::move(finding);
  move(inputs, id, new_id);
  ids_.push_back(new_id);
  return new_id;
}

json::object Groups::take_triage() {
  if (!changed_) return std::move(triage_);
  std::map<std::string, json::array> absorbed;
  for (const json::value& finding : triage_["findings"].as_array())
    if (text_at(finding, "verdict") == "duplicate")
      absorbed[text_at(finding, "duplicate_of")].emplace_back(text_at(finding, "id"));
  for (const std::string& id : ids_) {
    if (members_[id].empty()) continue;
    record(id)["inputs"] = json_array(inputs(id));
    record(id)["absorbed"] = std::move(absorbed[id]);
  }
  sort_and_count(triage_);
  return std::move(triage_);
}

}  // namespace crs
