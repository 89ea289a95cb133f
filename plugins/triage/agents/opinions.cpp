#include "agents/opinions.hpp"

#include "agents/steps.hpp"

namespace crs {

std::string with_triage_agent_options(std::string_view schema) {
  return with_agent_options(schema, R"({
    "votes": {"type": "integer", "minimum": 1, "maximum": 15, "default": 3,
      "description": "With a model: the independent votes on each finding that has no proof."},
    "examine": {"type": "integer", "minimum": 1, "maximum": 100000, "default": 50,
      "description": "With a model: the most findings that each agent examines, in order of rank."}
  })");
}

Step opinion_step(const std::vector<std::string>& agents, Step step) {
  step.consumes.push_back(all("triage-draft/1"));
  step.consumes.push_back(all("threat-model/1").optional());
  step.consumes = AgentSource::inputs(std::move(step.consumes));
  step.produces = {"triage-opinion/1"};
  return agent_step(agents, std::move(step));
}

std::vector<Bug> bugs_to_examine(const Task& task, const std::string& agent,
                                 const std::function<bool(const Bug&)>& wanted) {
  std::vector<Bug> bugs = bugs_in(parse_json(task.input("triage-draft/1")));
  std::erase_if(bugs, [&](const Bug& bug) { return !wanted(bug); });
  limit_subjects(task, agent, "examine", "findings", bugs);
  return bugs;
}

void give_opinion(const Task& task, const Bug& bug, const char* kind, json::value opinion) {
  task.emit("triage-opinion/1",
            pretty_json(
                {{"finding", bug.id}, {"reviewer", model_name(task)}, {kind, std::move(opinion)}}));
}

}  // namespace crs
