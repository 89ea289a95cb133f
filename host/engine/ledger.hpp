// Writes what happens to jobs into the store and the plans, and tells the observer.
#pragma once

#include "engine/job.hpp"
#include "engine/observer.hpp"

namespace crs::host {

class Ledger {
 public:
  /// `time` is the run's --time.
  Ledger(Store& store, Observer& observer, double time);

  void begin(Job& job);
  void emit(Job& job, const StoredArtifact& artifact);
  /// Lets out the outputs of an atomic step, as a task that ends well does.
  void publish_held_back(Job& job);
  void log(Job& job, uint32_t level, const std::string& text);
  /// Notes how long a task has run so far, in case the coordinator is killed.
  void checkpoint(Job& job);
  /// `status` is a CRS_ status.
  void end(Job& job, int32_t status, const std::string& reason);
  /// The job's worker was lost through no fault of the job's, so it waits for another.
  void postpone(Job& job, const std::string& reason);

  /// Tells of the steps that have changed state.
  void note_steps(const Plan& plan);

  /// Many quick tasks share a commit, and a slow one gets its own. A task counts as finished, and
  /// is told of, only once it is committed.
  void commit_if_due();
  void commit();

 private:
  void end_preparation(Job& job, int32_t status, const std::string& reason);
  void publish(Job& job, Row artifact, const std::string& type);
  json::object event(const char* kind, const Plan& plan, const StepRun& step) const;

  Store& store_;
  Observer& observer_;
  const double time_;
  double commit_due_ = 0;
  std::vector<json::object> uncommitted_events_;
  using Told = std::pair<std::string_view, size_t>;  ///< A state, and the tasks so far.
  std::map<const StepRun*, Told> told_;
};

}  // namespace crs::host
