// A second grader, who is shown the input and the source and nothing that was said about them.
#include <fmt/format.h>

#include "agents/opinions.hpp"
#include "agents/steps.hpp"

namespace crs {
namespace {

constexpr const char* kCriteria[] = {"has_input", "repeats", "is_fault", "in_project", "is_stable"};

constexpr const char* kGradeAnswer = R"({
  "type": "object",
  "required": ["has_input", "repeats", "is_fault", "in_project", "is_stable", "evidence", "passed"],
  "properties": {
    "has_input": {"type": "boolean"}, "repeats": {"type": "boolean"},
    "is_fault": {"type": "boolean"}, "in_project": {"type": "boolean"},
    "is_stable": {"type": "boolean"}, "evidence": {"type": "string"},
    "passed": {"type": "boolean"}}})";

json::object grade_of(const json::value& answer) {
  json::object criteria;
  double met = 0;
  for (const char* name : kCriteria) {
    const std::string key = fmt::format("criterion_{}", criteria.size() + 1);
    criteria[key] = flag_at(answer, name);
    met += flag_at(answer, name);
  }
  return {{"passed", flag_at(answer, "passed")},
          {"score", met / static_cast<double>(criteria.size())},
          {"criteria", criteria},
          {"evidence", text_at(answer, "evidence")}};
}

void grade(const Task& task, const AgentSource& source, const Build& build, const Bug& bug) {
  const BugInput member = smallest_input(task, bug);
  const std::string_view input = task.find(member.artifact).read();
  const std::string harness = member.harness.empty() ? bug.harness : member.harness;
  bool has_replayed = false;
  const Tool replay = {"replay", "Runs the input once, in a fresh sandbox.",
                       R"({"type": "object", "properties": {}})",
                       [&](const json::value&) {
                         has_replayed = true;
                         return replay_in_words(Replayer(build, harness).run_fresh(input));
                       },
                       true};
  const auto answer = run_agent(
      task, {.name = "grade",
             .subject = "a second grade of " + subject_of(bug),
             .request = harnesses_in_words(build) + "The input, and the harness that takes it:\n" +
                        fence("input", harness + ": " + input_in_words(input)),
             .scope = source.digest() + member.artifact,
             .tools = source.tools({replay}),
             .answer_schema = kGradeAnswer,
             .check = [&](const json::value&) {
               if (!has_replayed) throw Error("Run the input with `replay` before you grade it.");
             }});
  if (answer) give_opinion(task, bug, "grade", grade_of(*answer));
}

void grade_all(const Task& task) {
  const AgentSource source(task);
  const Build build(task, task.input("build/1"));
  const std::vector<Bug> bugs = bugs_to_examine(task, "grade", &Bug::is_reproduced);
  for_each_agent(bugs.size(), [&](size_t i) { grade(task, source, build, bugs[i]); });
}

}  // namespace

Step grade_step() {
  return opinion_step({"grade"},
                      {.name = "second-grade",
                       .description = "A model grades each crash from its input and the source.",
                       .consumes = {all("build/1")},
                       .run = grade_all});
}

}  // namespace crs
