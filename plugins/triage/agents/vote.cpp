// Sceptical votes on findings with no proof. The step `conclude` counts them.
#include <fmt/format.h>

#include <algorithm>

#include "agents/opinions.hpp"
#include "agents/steps.hpp"

namespace crs {
namespace {

constexpr const char* kVoteAnswer = R"({
  "type": "object", "required": ["rationale", "verdict", "confidence"],
  "properties": {
    "rationale": {"type": "string"},
    "verdict": {"enum": ["true_positive", "false_positive", "cannot_verify"]},
    "confidence": {"type": "number", "minimum": 0, "maximum": 10},
    "refute_reason": {"enum": ["doesnt_exist", "already_handled", "implausible_trigger",
                               "intentional_behavior", "misread_code", "not_actionable"]},
    "first_link": {"type": "object", "required": ["file", "line"],
      "properties": {"file": {"type": "string"}, "line": {"type": "integer"}}}}})";

/// Throws Error for a vote that lacks its grounds.
json::object vote_of(const AgentSource& source, const json::value& answer) {
  const std::string verdict = text_at(answer, "verdict");
  json::object vote = {{"verdict", verdict},
                       {"confidence", member(answer, "confidence")},
                       {"rationale", text_at(answer, "rationale")}};
  if (verdict == "true_positive") {
    if (!member(answer, "first_link").is_object()) throw Error("That vote needs a `first_link`.");
    vote["first_link"] = source.check_place(member(answer, "first_link"));
  } else if (verdict == "false_positive") {
    if (!member(answer, "refute_reason").is_string())
      throw Error("That vote needs a `refute_reason`.");
    vote["refute_reason"] = text_at(answer, "refute_reason");
  }
  return vote;
}

/// Null when the voter gave no answer.
json::value cast_vote(const Task& task, const AgentSource& source, const Bug& bug, size_t voter) {
  const auto answer =
      run_agent(task, {.name = "vote",
                       .subject = fmt::format("vote {} on {}", voter + 1, subject_of(bug)),
                       .request = "The claim:\n" + bug_in_words(bug),
                       .scope = fmt::format("{} voter {}", source.digest(), voter),
                       .tools = source.tools(),
                       .answer_schema = kVoteAnswer,
                       .check = [&](const json::value& one) { vote_of(source, one); }});
  return answer ? json::value(vote_of(source, *answer)) : nullptr;
}

/// A vote that was never cast must not count against a finding, which it would under the rule
/// `precision`. So the votes stand only when all were cast, or when the missing could not matter.
bool is_decided(const json::array& votes) {
  const auto count = [&](const char* verdict) {
    return std::ranges::count_if(
        votes, [&](const json::value& vote) { return text_at(vote, "verdict") == verdict; });
  };
  return count("") == 0 ||
         2 * std::max(count("true_positive"), count("false_positive")) > std::ssize(votes);
}

/// Whether most voters uphold the finding.
bool report_votes(const Task& task, const Bug& bug, json::array votes) {
  if (!is_decided(votes)) {
    give_opinion(task, bug, "not_examined", "too few of its voters gave an answer");
    return false;
  }
  size_t upholding = 0;
  for (json::value& vote : votes) {
    if (vote.is_null()) vote = {{"verdict", "cannot_verify"}, {"refute_reason", "verifier_error"}};
    upholding += text_at(vote, "verdict") == "true_positive";
  }
  give_opinion(task, bug, "votes", votes);
  return 2 * upholding > votes.size();
}

void vote_on_all(const Task& task) {
  const AgentSource source(task);
  const std::vector<Bug> bugs =
      bugs_to_examine(task, "vote", [](const Bug& bug) { return bug.proof == "none"; });
  const auto voters = static_cast<size_t>(integer_at(options_of(task), "votes", 3));
  std::vector<json::array> votes(bugs.size(), json::array(voters));
  for_each_agent(bugs.size() * voters, [&](size_t i) {
    votes[i / voters][i % voters] = cast_vote(task, source, bugs[i / voters], i % voters);
  });
  for_each_agent(bugs.size(), [&](size_t i) {
    if (report_votes(task, bugs[i], votes[i])) assess_impact(task, source, bugs[i]);
  });
}

}  // namespace

Step vote_step() {
  return opinion_step({"vote", "impact"},
                      {.name = "vote",
                       .description = "Sceptical models vote on each finding that has no proof.",
                       .run = vote_on_all});
}

}  // namespace crs
