// Decides which bugs are repaired, and how long each may take.
#include <algorithm>
#include <crs/toolkit/accepted.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/triage.hpp>

#include "propose/source/ordering.hpp"
#include "propose/steps/steps.hpp"

namespace crs::propose {
namespace {

/// Less is not enough for one study and one climb of a real library.
constexpr double kLeastSeconds = 40;

int weight_of(const Bug& bug) {
  return bug.severity == "HIGH" ? 4 : bug.severity == "MEDIUM" ? 3 : 2;
}

std::vector<Bug> wanted_bugs(const Task& task) {
  std::vector<Bug> bugs = bugs_in(parse_json(task.input("triage/1")));
  std::erase_if(bugs, [](const Bug& bug) { return !bug.is_reproduced(); });
  const std::string choice = task.option("bugs");
  std::vector<std::string> names;
  for (const std::string_view name : split(choice, ','))
    if (!trim(name).empty()) names.emplace_back(trim(name));
  for (const std::string& name : names)
    if (std::ranges::none_of(bugs, [&](const Bug& bug) { return names_bug(name, bug); }))
      task.warn("patch.bugs: no reproduced bug has the id, identity, function, place or severity " +
                name);
  const std::vector<Acceptance> accepted = read_acceptances(task);
  std::erase_if(bugs, [&](const Bug& bug) {
    const auto names_it = [&](const std::string& name) { return names_bug(name, bug); };
    return acceptance_of(accepted, bug.identity) ||
           (!names.empty() && std::ranges::none_of(names, names_it));
  });
  order_by(bugs, [](const Bug& bug) { return -weight_of(bug); });
  return bugs;
}

void plan(const Task& task) {
  const std::vector<Bug> bugs = wanted_bugs(task);
  const json::value options = options_of(task);
  double left = number_at(options, "repair_seconds"), weights = 0;
  for (const Bug& bug : bugs) weights += weight_of(bug);
  for (const Bug& bug : bugs) {
    const double share = std::max(left * weight_of(bug) / weights, std::min(left, kLeastSeconds));
    const double seconds = std::floor(std::min(share, number_at(options, "bug_seconds")));
    left -= seconds;
    weights -= weight_of(bug);
    std::vector<std::string> inputs;
    for (const BugInput& input : bug.inputs) inputs.push_back(input.artifact);
    order_by(inputs, [&](const std::string& id) { return task.find(id).size(); });
    const json::object job = {
        {"finding", bug.finding}, {"inputs", json_array(inputs)}, {"seconds", seconds}};
    task.emit("repair-job/1", pretty_json(job), {{"finding", bug.id}});
  }
}

}  // namespace

Step plan_step() {
  return {.name = "plan",
          .description = "Makes a job of each reproduced bug, with more time for the more severe.",
          .consumes = {all("triage/1"), all("target/1")},
          .produces = {"repair-job/1"},
          .prepare = declare_expired_acceptances,
          .run = plan};
}

}  // namespace crs::propose
