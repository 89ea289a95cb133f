// Two agents that look at anyone's patch without its author's reasons: one attacks, one reviews.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/agent_tools.hpp>
#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/triage.hpp>

#include "agents/steps.hpp"

namespace crs {
namespace {

constexpr size_t kDiffBytes = 64 << 10;
constexpr size_t kShownBugs = 3;
constexpr int kLeastAcceptedScore = 5;

constexpr const char* kAttackAnswer = R"({
  "type": "object", "required": ["summary"],
  "properties": {"summary": {"type": "string", "description": "What you tried, and what came of it."}}})";

constexpr const char* kReviewAnswer = R"({
  "type": "object", "required": ["review_reason", "out_of_scope_hunks", "style_score", "review"],
  "properties": {
    "review_reason": {"type": "string"},
    "out_of_scope_hunks": {"type": "array", "items": {"type": "string"}},
    "style_score": {"type": "integer", "minimum": 0, "maximum": 10},
    "review": {"enum": ["ACCEPT", "REJECT"]}}})";

struct Patch {
  Artifact artifact;
  Changes changes;
  /// What it is meant to fix. For a patch that does not say, the bugs in the files it changes.
  std::vector<Bug> bugs;

  std::string name() const {
    if (!artifact.label("source").empty()) return "the patch " + artifact.label("source");
    return "the patch for " + (bugs.empty() ? changes.begin()->first : subject_of(bugs.front()));
  }
};

/// Nothing for a diff that does not apply, which the ladder will say, or that is too long to show.
std::optional<Patch> open_patch(const Task& task, const AgentSource& source, const char* agent) {
  Patch patch = {task.input("patch/1"), {}, bugs_in(parse_json(task.input("triage/1")))};
  try {
    patch.changes = apply_diff(parse_diff(patch.artifact.read()),
                               [&](const std::string& path) { return source.read(path); });
  } catch (const Error&) {
    return std::nullopt;
  }
  if (patch.changes.empty()) return std::nullopt;
  const auto job = patch.artifact.follow("job");
  const std::string finding =
      job ? text_at(member(parse_json(*job), "finding"), "id") : patch.artifact.label("finding");
  std::erase_if(patch.bugs, [&](const Bug& bug) {
    return finding.empty() ? !patch.changes.contains(bug.file) : bug.id != finding;
  });
  patch.bugs.resize(std::min(patch.bugs.size(), kShownBugs));
  if (patch.artifact.size() <= kDiffBytes) return patch;
  not_examined(task, agent, patch.name(), "the diff is larger than 64 KiB");
  return std::nullopt;
}

std::string attack_request(const Task& task, const Build& build, const Patch& patch) {
  std::string request = "The patch:\n" + fence("diff", patch.artifact.read());
  for (const Bug& bug : patch.bugs) {
    if (!bug.is_reproduced()) continue;
    const std::string_view input = task.find(smallest_input(task, bug).artifact).read();
    request += "A crash without the patch, and its input:\n" + bug_in_words(bug) +
               fence("input", input_in_words(input));
  }
  return request + harnesses_in_words(build);
}

void reattack(const Task& task) {
  if (task.input("patch/1").label("mode") == "static") return;
  const AgentSource source(task);
  const auto patch = open_patch(task, source, "reattack");
  if (!patch) return;
  std::optional<Build> patched;
  try {
    patched = Build(task, task.input("build/1")).rebuild({.changes = patch->changes});
  } catch (const BuildError&) {
    return;  // The ladder stops before its re-attack.
  }
  const auto keep = [&](const std::string& harness, const std::string& input, const CrashReport&) {
    task.emit("attack-input/1", input, {{"harness", harness}}, {{"patch", patch->artifact.id()}});
    return "The input is kept.";
  };
  run_agent(task, {.name = "reattack",
                   .subject = "a re-attack on " + patch->name(),
                   .request = attack_request(task, *patched, *patch),
                   .scope = source.digest(),
                   .tools = source.with(patch->changes).tools({try_input_tool(*patched, keep)}),
                   .answer_schema = kAttackAnswer});
}

void review(const Task& task) {
  const AgentSource source(task);
  const auto patch = open_patch(task, source, "patch-review");
  if (!patch) return;
  std::string request = "The patch:\n" + fence("diff", patch->artifact.read());
  for (const Bug& bug : patch->bugs)
    request += "A defect that it may be meant for:\n" +
               fence("defect", fmt::format("{} at {}:{}", bug.category, bug.file, bug.line));
  const auto answer = run_agent(task, {.name = "patch-review",
                                       .subject = "a review of " + patch->name(),
                                       .request = request,
                                       .scope = source.digest(),
                                       .tools = source.tools(),
                                       .answer_schema = kReviewAnswer});
  if (!answer) return;
  const int64_t score = integer_at(*answer, "style_score");
  const bool accepts = text_at(*answer, "review") == "ACCEPT" && score >= kLeastAcceptedScore;
  task.emit("patch-review/1",
            pretty_json({{"review", accepts ? "ACCEPT" : "REJECT"},
                         {"style_score", score},
                         {"review_reason", text_at(*answer, "review_reason")},
                         {"out_of_scope_hunks", member(*answer, "out_of_scope_hunks")},
                         {"reviewer", model_name(task)}}),
            {}, {{"patch", patch->artifact.id()}});
}

}  // namespace

Step reattack_step() {
  return agent_step(
      {"reattack"},
      {.name = "reattack",
       .description = "A model looks for inputs that get past each patch.",
       .consumes = AgentSource::inputs({each("patch/1"), all("triage/1"), all("build/1")}),
       .produces = {"attack-input/1"},
       .run = reattack});
}

Step patch_review_step() {
  return agent_step({"patch-review"},
                    {.name = "review",
                     .description = "A model reviews each patch. Its opinion is advice.",
                     .consumes = AgentSource::inputs({each("patch/1"), all("triage/1")}),
                     .produces = {"patch-review/1"},
                     .run = review});
}

}  // namespace crs
