// What the engine says about the run, to the user and to plugins. docs/abi.md gives the JSON.
#include <algorithm>

#include "base/clock.hpp"
#include "engine/engine.hpp"

namespace crs::host {
namespace {

json::object status_of_step(const StepRun& step, const std::vector<const Job*>& jobs,
                            const json::value& usage) {
  Metrics metrics = step.metrics;
  double seconds = step.seconds;
  double left = 0;
  for (const Job* job : jobs) {
    const double elapsed = job->started > 0 ? now() - job->started : 0;
    metrics.add(job->metrics, true);
    seconds += job->spent + elapsed;
    left = std::max(left, job->seconds - elapsed);
  }
  json::object totals = metrics.totals();
  if (const int64_t tokens = integer_at(usage, "tokens"); tokens > 0) totals["tokens"] = tokens;
  json::object status = step.node->to_json();
  status["state"] = step.state_name();
  status["reason"] = step.reason;
  status["tasks"] = step.tasks;
  status["reused"] = step.reused;
  status["running"] = step.running;
  status["failed"] = step.failed;
  status["failures"] = json_array(step.failures);
  status["seconds"] = seconds;
  status["seconds_left"] = left;
  status["metrics"] = std::move(totals);
  status["model"] = usage;
  return status;
}

}  // namespace

json::object Engine::status_of(const Plan& plan) {
  std::vector<std::vector<const Job*>> jobs(plan.steps().size());
  for (const Worker& worker : pool_.workers())
    if (worker.job && worker.job->plan == &plan)
      jobs[worker.job->step->place].push_back(&*worker.job);
  const json::value usage = model_.usage();
  json::array steps;
  for (const StepRun& step : plan.steps())
    steps.push_back(status_of_step(step, jobs[step.place], member(usage, step.node->name)));
  json::object artifacts;
  for (const auto& [type, rows] : plan.standing().live) artifacts[type] = rows.size();
  json::object status{{"pipeline", graph_.pipeline}, {"target", plan.target().name},
                      {"round", plan.round()},       {"stopped", stopped()},
                      {"time", settings_.time},      {"dropped", graph_.dropped_json()}};
  status["steps"] = std::move(steps);
  status["artifacts"] = std::move(artifacts);
  return status;
}

json::array Engine::status() {
  json::array targets;
  for (const Plan& plan : plans_) targets.push_back(status_of(plan));
  return targets;
}

}  // namespace crs::host
