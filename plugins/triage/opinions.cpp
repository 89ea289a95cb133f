#include "opinions.hpp"

#include <algorithm>
#include <cmath>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/triage.hpp>
#include <map>

#include "ranking/rank.hpp"
#include "record.hpp"

namespace crs::triage {
namespace {

using Records = std::map<std::string, json::object*>;

bool stands(const json::object& record) { return text_of(record, "verdict") == "true_positive"; }
bool is_reproduced(const json::object& record) { return text_of(record, "proof") == "reproduced"; }

void append_once(json::object& record, std::string_view name, const std::string& text) {
  const json::array& list = record[name].as_array();
  if (!text.empty() && std::ranges::count(list, json::value(text)) == 0)
    append(record, name, json::string(text));
}

void follow_majority(json::object& record, const std::string& verdict, const json::array& votes) {
  std::vector<const json::value*> majority;
  double sum = 0;
  for (const json::value& vote : votes) {
    if (text_at(vote, "verdict") != verdict) continue;
    majority.push_back(&vote);
    sum += number_at(vote, "confidence");
    append_once(record, "first_links", text_at(vote, "first_link"));
  }
  const json::value& surest = *std::ranges::max(
      majority, {}, [](const json::value* vote) { return number_at(*vote, "confidence"); });
  record["confidence"] = std::round(10 * sum / static_cast<double>(majority.size())) / 10;
  if (verdict == "true_positive") {
    record["proof"] = "reviewed";
    record["rationale"] = text_at(surest, "rationale");
    return;
  }
  refute(record, "n/a", text_at(surest, "rationale"));
  record["refute_reasons"].emplace_array();
  for (const json::value* vote : majority)
    append_once(record, "refute_reasons", text_at(*vote, "refute_reason", "n/a"));
  record["exclusion_rule"] = member(surest, "exclusion_rule");
}

void apply_votes(json::object& record, const json::array& votes, bool recall) {
  std::map<std::string, size_t> count;
  for (const json::value& vote : votes) ++count[text_at(vote, "verdict")];
  for (const char* verdict : {"true_positive", "false_positive", "cannot_verify"})
    record["vote_breakdown"].as_object()[verdict] = count[verdict];
  for (const char* verdict : {"true_positive", "false_positive"})
    if (2 * count[verdict] > votes.size()) return follow_majority(record, verdict, votes);
  if (recall) return;
  refute(record, "n/a",
         "Its reviewers reached no majority. --set triage.noise_tolerance=recall keeps such "
         "findings.");
  record["verify_verdict"] = "needs_manual_test";
}

/// A review may lower a claim, by the reference's rule, but only evidence raises one.
void apply_impact(json::object& record, const json::value& impact) {
  record["impact"] = impact;
  if (is_reproduced(record) || !stands(record)) return;
  Level level = level_named(text_of(record, "severity"));
  if (member(impact, "preconditions").is_array()) {
    record["preconditions"] = member(impact, "preconditions");
    level = std::min(level, limit_of(array_at(impact, "preconditions").size()));
  }
  if (const std::string access = text_at(impact, "access_level"); !access.empty()) {
    record["access_level"] = access;
    if (access != "unauthenticated_remote")
      level = std::min(level, access == "authenticated" ? Level::medium : Level::low);
  }
  set_severity(record, level);
}

void merge(const Records& records, json::object& into, json::object& record,
           const std::string& why) {
  const json::value former = record;
  for (const std::string& id : texts_at(former, "absorbed"))
    absorb(into, *records.at(id), text_of(*records.at(id), "rationale"));
  for (const json::value& input : array_at(former, "inputs")) append(into, "inputs", input);
  if (is_reproduced(record) == is_reproduced(into)) {
    set_severity(into, std::max(level_named(text_of(into, "severity")),
                                level_named(text_of(record, "severity"))));
  }
  record["absorbed"].emplace_array();
  record.erase("inputs");
  absorb(into, record, "A reviewer judged it the same as " + text_of(into, "id") + ": " + why);
}

void apply_duplicate(const Records& records, json::object& record, const json::value& duplicate) {
  auto other = records.find(text_at(duplicate, "of"));
  if (other != records.end() && !stands(*other->second))
    other = records.find(text_of(*other->second, "duplicate_of"));
  if (other == records.end() || other->second == &record || !stands(*other->second)) return;
  const bool takes_over = is_reproduced(record) == is_reproduced(*other->second)
                              ? flag_at(duplicate, "better_example")
                              : is_reproduced(record);
  merge(records, takes_over ? record : *other->second, takes_over ? *other->second : record,
        text_at(duplicate, "reason"));
}

void apply_review(json::object& record, const json::value& opinion, bool recall) {
  if (member(opinion, "grade").is_object()) record["model_grade"] = member(opinion, "grade");
  if (member(opinion, "reviewer").is_string()) record["reviewer"] = member(opinion, "reviewer");
  if (member(opinion, "not_examined").is_string())
    record["not_examined"] = member(opinion, "not_examined");
  const json::array& votes = array_at(opinion, "votes");
  if (!votes.empty() && stands(record) && !is_reproduced(record))
    apply_votes(record, votes, recall);
}

}  // namespace

void apply_opinions(json::object& triage, const std::vector<json::value>& opinions, bool recall) {
  Records records;
  for (json::value& finding : triage["findings"].as_array())
    records[text_at(finding, "id")] = &finding.as_object();
  std::multimap<std::string, const json::value*> ordered;
  size_t most_votes = 0;
  for (const json::value& opinion : opinions) {
    if (records.contains(text_at(opinion, "finding")))
      ordered.emplace(text_at(opinion, "finding"), &opinion);
    most_votes = std::max(most_votes, array_at(opinion, "votes").size());
  }
  for (const auto& [id, opinion] : ordered) apply_review(*records[id], *opinion, recall);
  for (const auto& [id, opinion] : ordered)
    if (member(*opinion, "impact").is_object())
      apply_impact(*records[id], member(*opinion, "impact"));
  for (const auto& [id, opinion] : ordered)
    if (stands(*records[id])) apply_duplicate(records, *records[id], member(*opinion, "duplicate"));
  // Duplicates share the fate of the finding that stands for them.
  for (const auto& [id, record] : records) {
    const auto parent = records.find(text_of(*record, "duplicate_of"));
    if (parent != records.end()) (*record)["proof"] = (*parent->second)["proof"];
  }
  triage["triage_context"].as_object()["votes_per_finding"] = most_votes;
  sort_and_count(triage);
}

}  // namespace crs::triage
