#include <crs/toolkit/json.hpp>
#include <crs/toolkit/triage.hpp>

#include "repair/cheapest.hpp"
#include "repair/steps.hpp"

namespace crs::repair {
namespace {

void plan(const Task& task) {
  for (const Bug& bug : bugs_in(parse_json(task.input("triage/1")))) {
    if (!bug.is_reproduced()) continue;
    std::vector<std::string> inputs;
    for (const BugInput& input : bug.inputs) inputs.push_back(input.artifact);
    keep_cheapest(inputs, inputs.size(),
                  [&](const std::string& id) { return static_cast<double>(task.find(id).size()); });
    const json::object job = {{"finding", bug.finding}, {"inputs", json_array(inputs)}};
    task.emit("repair-job/1", pretty_json(job), {{"finding", bug.id}});
  }
}

}  // namespace

Step plan_step() {
  return {
      .name = "plan",
      .description = "Makes a job of each reproduced bug, so that bugs are repaired side by side.",
      .consumes = {all("triage/1")},
      .produces = {"repair-job/1"},
      .run = plan};
}

}  // namespace crs::repair
