// Source review: an agent for each focus area, in any language. It runs no target code.
#include <crs/toolkit/agent_tools.hpp>

#include "agents/areas.hpp"
#include "agents/steps.hpp"

namespace crs {
namespace {

constexpr const char* kReviewAnswer = R"({
  "type": "object", "required": ["findings"],
  "properties": {"findings": {"type": "array", "items": {
    "type": "object",
    "required": ["file", "line", "quote", "category", "title", "description", "trigger",
                 "recommendation", "severity", "confidence"],
    "properties": {
      "file": {"type": "string"}, "line": {"type": "integer"},
      "quote": {"type": "string", "description": "A piece of that line, copied exactly."},
      "category": {"type": "string", "description": "As in heap-buffer-overflow or sql-injection."},
      "title": {"type": "string"}, "description": {"type": "string"},
      "trigger": {"type": "string"}, "recommendation": {"type": "string"},
      "severity": {"enum": ["HIGH", "MEDIUM", "LOW"]},
      "confidence": {"type": "number", "minimum": 0, "maximum": 1},
      "confidence_reason": {"type": "string"}}}}}})";

/// Throws Error for a finding whose line does not say what the model quotes.
json::array findings_of(const AgentSource& source, const json::value& answer) {
  json::array findings;
  for (const json::value& claim : array_at(answer, "findings")) {
    source.check_place(claim);
    json::object finding = {{"file", AgentSource::target_path(text_at(claim, "file"))}};
    for (const char* name :
         {"line", "category", "severity", "confidence", "title", "description", "recommendation"})
      finding[name] = member(claim, name);
    finding["exploit_scenario"] = text_at(claim, "trigger");
    finding["confidence_reason"] =
        text_at(claim, "confidence_reason", "A model's reading of the source.");
    findings.push_back(std::move(finding));
  }
  return findings;
}

void review_area(const Task& task, const AgentSource& source, const AgentArea& area) {
  const auto answer =
      run_agent(task, {.name = "review",
                       .subject = "the source of " + area.name,
                       .request = threat_model_in_words(task) + "Your area:\n" + area.text,
                       .scope = source.digest(),
                       .tools = source.tools(),
                       .answer_schema = kReviewAnswer,
                       .check = std::bind_front(findings_of, source)});
  if (!answer) return;
  task.emit("review-finding/1", pretty_json({{"focus_areas", json_array({area.name})},
                                             {"findings", findings_of(source, *answer)}}));
}

void review(const Task& task) {
  const AgentSource source(task);
  std::vector<AgentArea> areas = agent_areas(task);
  if (areas.empty()) areas = folder_areas(source);
  limit_subjects(task, "review", "reviews", "focus areas", areas);
  for_each_agent(areas.size(), [&](size_t i) { review_area(task, source, areas[i]); });
}

}  // namespace

Step review_step() {
  return agent_step({"review"}, {.name = "review",
                                 .description = "A model reads the source of each focus area.",
                                 .consumes = AgentSource::inputs(
                                     {all("focus/1").optional(), all("threat-model/1").optional()}),
                                 .produces = {"review-finding/1"},
                                 .run = review});
}

}  // namespace crs
