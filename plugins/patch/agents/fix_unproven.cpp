// Diffs for findings with no input. Nothing can show that they work, and their label says so.
#include <crs/toolkit/agent_tools.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/triage.hpp>

#include "agents/steps.hpp"

namespace crs {
namespace {

std::string answer_schema() {
  return R"({"type": "object", "required": ["explanation", "edits"],
             "properties": {"explanation": {"type": "string"}, "edits": )" +
         std::string(edits_schema()) + "}}";
}

/// Empty when the model holds that there is nothing to fix.
std::string diff_of(const AgentSource& source, const json::value& answer) {
  const json::array& edits = array_at(answer, "edits");
  return edits.empty() ? "" : diff_of_edits(source, edits);
}

void write_diff(const Task& task, const AgentSource& source, const Bug& bug) {
  const Tool preview = check_patch_tool(source, [](const std::string& diff) { return diff; });
  const auto answer = run_agent(task, {.name = "fix-unproven",
                                       .subject = "a fix for " + subject_of(bug),
                                       .request = "The finding:\n" + bug_in_words(bug),
                                       .scope = source.digest(),
                                       .tools = source.tools({preview}),
                                       .answer_schema = answer_schema(),
                                       .check = std::bind_front(diff_of, source)});
  if (!answer) return;
  const std::string explanation = head(text_at(*answer, "explanation"), 8 << 10);
  const std::string diff = diff_of(source, *answer);
  if (diff.empty()) return task.log("no diff for " + subject_of(bug) + ": " + explanation);
  task.emit("patch/1", diff,
            {{"mode", "static"},
             {"finding", bug.id},
             {"proposer", "model"},
             {"explanation", explanation}});
}

void write_diffs(const Task& task) {
  const AgentSource source(task);
  std::vector<Bug> bugs = bugs_in(parse_json(task.input("triage/1")));
  std::erase_if(bugs, [](const Bug& bug) { return !bug.inputs.empty() || bug.file.empty(); });
  limit_subjects(task, "fix-unproven", "examine", "findings", bugs);
  for_each_agent(bugs.size(), [&](size_t i) { write_diff(task, source, bugs[i]); });
}

}  // namespace

Step fix_unproven_step() {
  return agent_step({"fix-unproven"},
                    {.name = "fix-unproven",
                     .description = "A model writes a diff for each finding that has no input.",
                     .consumes = AgentSource::inputs({all("triage/1")}),
                     .produces = {"patch/1"},
                     .run = write_diffs});
}

}  // namespace crs
