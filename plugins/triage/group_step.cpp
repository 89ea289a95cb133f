// Puts crashes and claims together into a ranked draft of TRIAGE.json.
#include <algorithm>
#include <crs/toolkit/git.hpp>
#include <crs/toolkit/triage.hpp>
#include <unordered_map>

#include "draft.hpp"
#include "notes.hpp"
#include "ranking/baseline.hpp"
#include "ranking/owners.hpp"
#include "ranking/rank.hpp"
#include "record.hpp"
#include "steps.hpp"

namespace crs::triage {
namespace {

class Verdicts {
 public:
  explicit Verdicts(const Task& task) {
    for (const Artifact& verdict : task.inputs("verdict/1"))
      by_input_.emplace(verdict.references()["pov"], verdict);
  }

  std::optional<Artifact> of(const Artifact& input) const {
    const auto found = by_input_.find(input.id());
    return found == by_input_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::unordered_map<std::string, Artifact> by_input_;
};

/// In an order that does not depend on which task happened to finish first.
std::vector<Artifact> sorted_inputs(const Task& task, const std::string& type) {
  std::map<std::pair<std::string, std::string>, Artifact> ordered;
  for (const Artifact& input : task.inputs(type))
    ordered.emplace(std::pair(input.label("source"), input.id()), input);
  std::vector<Artifact> inputs;
  for (const auto& entry : ordered) inputs.push_back(entry.second);
  return inputs;
}

Claims read_findings(const Task& task) {
  Claims claims;
  for (const Artifact& finding : sorted_inputs(task, "finding/1")) {
    for (Claim& claim : read_claims(finding)) claims.push_back(std::move(claim));
  }
  const auto has_problem = [](const Claim& claim) { return !claim.problem.empty(); };
  if (const auto first = std::ranges::find_if(claims, has_problem); first != claims.end()) {
    const auto others = std::ranges::count_if(claims, has_problem) - 1;
    task.warn("cannot read " + first->source + ": " + first->problem +
              (others ? " (and " + std::to_string(others) + " more; see TRIAGE.json)" : ""));
  }
  return claims;
}

/// A claim whose input was replayed is judged as that input, and any other by what it says.
void judge_inputs(Draft& draft, const Verdicts& verdicts, json::object& triage) {
  std::map<std::string, Artifact> extracted;
  for (const Artifact& input : draft.task.inputs("triage-input/1"))
    extracted.emplace(input.label("source"), input);

  const Claims claims = read_findings(draft.task);
  std::map<size_t, const Claim*> unproven;
  std::vector<Submission> submissions;
  for (const Claim& claim : claims) {
    const size_t index = draft.records.size();
    describe_claim(draft.records.emplace_back(new_record(index, claim.source)), claim);
    const auto input = extracted.find(claim.source);
    const auto verdict = input == extracted.end() ? std::nullopt : verdicts.of(input->second);
    if (verdict && text_at(parse_json(*verdict), "outcome") != "could_not_run")
      submissions.push_back({index, input->second, verdict});
    else
      unproven[index] = &claim;
  }
  for (const Artifact& pov : sorted_inputs(draft.task, "pov/1")) {
    const size_t index = draft.records.size();
    const std::string source = pov.label("source");
    draft.records.push_back(new_record(index, source.empty() ? pov.id() : source));
    submissions.push_back({index, pov, verdicts.of(pov)});
  }
  judge_crashes(draft, submissions);
  judge_claims(draft, unproven);
  add_notes(draft, claims, submissions, triage);
}

json::object baseline_of(Draft& draft, const Verdicts& verdicts) {
  std::vector<EarlierBug> earlier;
  for (const Artifact& baseline : draft.task.inputs("baseline/1"))
    for (EarlierBug& bug : read_baseline(baseline)) earlier.push_back(std::move(bug));
  std::map<std::string, json::value> replays;
  for (const Artifact& input : draft.task.inputs("triage-input/1"))
    if (const auto verdict = verdicts.of(input); verdict && !input.label("baseline").empty())
      replays[input.label("baseline")] = parse_json(*verdict);
  return compare_with_baseline(draft.cases, earlier, replays);
}

json::object context_of(const Task& task, const ThreatModel& model) {
  json::array threats;
  for (const Threat& threat : model.threats) threats.emplace_back(threat.id + ": " + threat.threat);
  return {{"mode", "auto"},
          {"environment", "Input is taken to be untrusted unless the threat model says otherwise."},
          {"threat_model", std::move(threats)},
          {"scoring", "class of fault, reachability, preconditions and the threat model"},
          {"noise_tolerance", task.option("noise_tolerance")},
          {"votes_per_finding", 0},
          {"repo", task.target()}};
}

json::object make_draft(const Task& task) {
  const auto index = task.optional_input("source-index/1");
  const auto model = task.optional_input("threat-model/1");
  Draft draft{task, Sources(task.input("target/1").path()),
              index ? SourceIndex(*index) : SourceIndex()};
  const Verdicts verdicts(task);
  Ranker ranker(draft.index, model ? parse_threat_model(model->read()) : ThreatModel());
  json::object triage = {{"triage_completed", true},
                         {"triage_context", context_of(task, ranker.model())},
                         {"summary", nullptr}};
  judge_inputs(draft, verdicts, triage);
  for (Case& one : draft.cases) ranker.rank(one);
  assign_identities(draft.sources, draft.cases);
  assign_owners(task, draft.sources, draft.cases);
  if (!task.inputs("baseline/1").empty()) triage["baseline"] = baseline_of(draft, verdicts);
  json::array& findings = triage["findings"].emplace_array();
  for (json::object& record : draft.records) findings.push_back(std::move(record));
  sort_and_count(triage);
  return triage;
}

}  // namespace

Step group_step() {
  return {
      .name = "group",
      .description = "Groups crashes and findings by root cause, confirms each bug and ranks it.",
      .consumes = {all("target/1"), all("pov/1").optional(), all("triage-input/1").optional(),
                   all("verdict/1").optional(), all("finding/1").optional(),
                   all("build/1").optional(), all("threat-model/1").optional(),
                   all("source-index/1").optional(), all("baseline/1").optional()},
      .produces = {"triage-draft/1", "minimised-pov/1"},
      .flags = CRS_STEP_SUMMARY | CRS_STEP_ATOMIC,
      .max_cores = 16,
      .timeout_seconds = 24 * 3600,
      .prepare = [](const Task& task) { task.declare_fact("git", git_head(task)); },
      .run =
          [](const Task& task) {
            const std::string text = pretty_json(make_draft(task));
            task.emit("triage-draft/1", text);
          }};
}

}  // namespace crs::triage
