// Turns the draft, and any opinions about it, into TRIAGE.json.
#include "opinions.hpp"
#include "steps.hpp"

namespace crs::triage {
namespace {

void conclude(const Task& task) {
  const Artifact draft = task.input("triage-draft/1");
  std::vector<json::value> opinions;
  for (const Artifact& opinion : task.inputs("triage-opinion/1"))
    opinions.push_back(parse_json(opinion));
  if (opinions.empty()) {
    task.emit("triage/1", draft.read());
    return;
  }
  json::value triage = parse_json(draft);
  apply_opinions(triage.as_object(), opinions, task.option("noise_tolerance") == "recall");
  task.emit("triage/1", pretty_json(triage));
}

}  // namespace

Step conclude_step() {
  return {.name = "conclude",
          .description = "Applies reviewers' opinions to the draft and writes TRIAGE.json.",
          .consumes = {all("triage-draft/1"), all("triage-opinion/1").optional()},
          .produces = {"triage/1"},
          .flags = CRS_STEP_SUMMARY,
          .run = conclude};
}

}  // namespace crs::triage
