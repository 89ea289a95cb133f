// A report on how much a defect matters, and how an input gets to it.
#include "agents/opinions.hpp"
#include "agents/steps.hpp"

namespace crs {
namespace {

constexpr const char* kImpactAnswer = R"({
  "type": "object",
  "required": ["summary", "reachability", "preconditions", "access_level", "citations"],
  "properties": {
    "summary": {"type": "string"},
    "reachability": {"type": "string"},
    "preconditions": {"type": "array", "items": {"type": "string"}},
    "access_level": {"enum": ["unauthenticated_remote", "authenticated", "local", "physical"]},
    "citations": {"type": "array", "minItems": 1, "items": {
      "type": "object", "required": ["file", "line", "quote", "note"],
      "properties": {
        "file": {"type": "string"}, "line": {"type": "integer"},
        "quote": {"type": "string", "description": "A piece of that line, copied exactly."},
        "note": {"type": "string", "description": "What the line shows."}}}}}})";

/// Throws Error for a citation that the source does not bear out, be it listed or in the prose.
json::object report_of(const AgentSource& source, const json::value& answer) {
  json::array citations;
  for (const json::value& citation : array_at(answer, "citations")) {
    source.check_place(citation);
    citations.push_back({{"file", AgentSource::target_path(text_at(citation, "file"))},
                         {"line", member(citation, "line")},
                         {"quote", text_at(citation, "quote")},
                         {"note", text_at(citation, "note")}});
  }
  json::object report;
  for (const char* name : {"summary", "reachability", "preconditions", "access_level"})
    report[name] = member(answer, name);
  source.check_places_in(text_at(answer, "summary") + " " + text_at(answer, "reachability"));
  report["citations"] = std::move(citations);
  return report;
}

void assess_all(const Task& task) {
  const AgentSource source(task);
  const std::vector<Bug> bugs = bugs_to_examine(task, "impact", &Bug::is_reproduced);
  for_each_agent(bugs.size(), [&](size_t i) { assess_impact(task, source, bugs[i]); });
}

}  // namespace

void assess_impact(const Task& task, const AgentSource& source, const Bug& bug) {
  const auto answer =
      run_agent(task, {.name = "impact",
                       .subject = "the impact of " + subject_of(bug),
                       .request = "The defect:\n" + bug_in_words(bug) + threat_model_in_words(task),
                       .scope = source.digest(),
                       .tools = source.tools(),
                       .answer_schema = kImpactAnswer,
                       .check = [&](const json::value& one) { report_of(source, one); }});
  if (answer) give_opinion(task, bug, "impact", report_of(source, *answer));
}

Step impact_step() {
  return opinion_step({"impact"},
                      {.name = "impact",
                       .description = "A model reports on each crash's impact and reachability.",
                       .run = assess_all});
}

}  // namespace crs
