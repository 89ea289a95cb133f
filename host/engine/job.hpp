#pragma once

#include "engine/plan.hpp"

namespace crs::host {

/// How a task's calls to its model went.
struct ModelCalls {
  bool answered = false;  ///< One of them was, if only with a refusal.
  std::string error;      ///< Why one got no usable reply.
  std::string too_long;   ///< Why one did not fit the model's context.

  /// Why the task has failed, whatever its plugin made of that; empty if it has not.
  std::string failure() const {
    const std::string& reason = answered || !error.empty() ? error : too_long;
    return reason.empty() ? "" : "the model did not answer: " + reason;
  }
};

/// A task, or a step's `prepare`, on its way through a worker.
struct Job {
  Plan* plan = nullptr;
  StepRun* step = nullptr;
  bool preparing = false;
  TaskRecord record = {};
  unsigned cores = 1;

  double seconds = 0;  ///< How long a timed task is to run.
  double spent = 0;    ///< By earlier attempts.
  double started = 0;  ///< When its worker was ready for it.
  json::value metrics = {};
  std::string violation = {};  ///< Fails it whatever the plugin returns.
  std::vector<std::string> warnings = {};
  ModelCalls model = {};
  /// The outputs of an atomic step, with their types.
  std::vector<std::pair<Row, std::string>> held_back = {};

  const Node& node() const { return *step->node; }
  const StepInfo& info() const { return *step->node->step; }
  bool background() const { return !preparing && info().has(CRS_STEP_BACKGROUND); }
};

}  // namespace crs::host
