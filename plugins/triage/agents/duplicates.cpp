// A judge of whether findings that the evidence keeps apart have one cause.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "agents/opinions.hpp"
#include "agents/steps.hpp"

namespace crs {
namespace {

constexpr const char* kDuplicateAnswer = R"({
  "type": "object", "required": ["reason", "judgement"],
  "properties": {
    "reason": {"type": "string"},
    "judgement": {"enum": ["new", "better_example", "duplicate"]},
    "of": {"type": "string"},
    "cause": {"type": "object", "required": ["file", "line", "quote"], "properties": {
      "file": {"type": "string"}, "line": {"type": "integer"},
      "quote": {"type": "string", "description": "A piece of that line, copied exactly."}}}}})";

void check_judgement(const AgentSource& source, const Bug& bug, const std::vector<Bug>& listed,
                     const json::value& answer) {
  if (text_at(answer, "judgement") == "new") return;
  const auto other = std::ranges::find(listed, text_at(answer, "of"), &Bug::id);
  if (other == listed.end()) throw Error("`of` must be the id of a listed finding.");
  if (!member(answer, "cause").is_object()) throw Error("Give the `cause` that the two share.");
  source.check_place(member(answer, "cause"));
  if (text_at(answer, "judgement") == "better_example" && other->is_reproduced() &&
      !bug.is_reproduced())
    throw Error("A finding with no crashing input cannot stand for one that has.");
}

/// False when the finding is taken for a duplicate.
bool stands_alone(const Task& task, const AgentSource& source, const Bug& bug,
                  const std::vector<Bug>& listed) {
  std::string request = "The finding to judge:\n" + bug_in_words(bug) + "Those already listed:\n";
  for (const Bug& other : listed)
    request += fmt::format("Finding {}:\n{}", other.id, bug_in_words(other, 700));
  const auto answer = run_agent(
      task, {.name = "duplicate",
             .subject = "whether " + subject_of(bug) + " is a duplicate",
             .request = request,
             .scope = source.digest(),
             .tools = source.tools(),
             .answer_schema = kDuplicateAnswer,
             .check = [&](const json::value& one) { check_judgement(source, bug, listed, one); }});
  if (!answer || text_at(*answer, "judgement") == "new") return true;
  give_opinion(task, bug, "duplicate",
               {{"of", text_at(*answer, "of")},
                {"better_example", text_at(*answer, "judgement") == "better_example"},
                {"reason", fmt::format("{} ({})", trim(text_at(*answer, "reason")),
                                       source.check_place(member(*answer, "cause")))}});
  return false;
}

/// One at a time, so that two findings cannot each be taken for a duplicate of the other.
void judge_all(const Task& task) {
  const AgentSource source(task);
  const std::vector<Bug> bugs = bugs_to_examine(task, "duplicate", [](const Bug&) { return true; });
  std::vector<Bug> listed;
  for (const bool reproduced : {true, false})
    for (const Bug& bug : bugs)
      if (bug.is_reproduced() == reproduced &&
          (listed.empty() || stands_alone(task, source, bug, listed)))
        listed.push_back(bug);
}

}  // namespace

Step duplicates_step() {
  return opinion_step({"duplicate"},
                      {.name = "judge-duplicates",
                       .description = "A model looks for findings that one fix would remove.",
                       .run = judge_all});
}

}  // namespace crs
