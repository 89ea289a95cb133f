// Decides what there is to do for one target, round by round. It starts no process: the engine
// takes tasks from it and reports back.
#pragma once

#include "engine/backlog.hpp"
#include "engine/metrics.hpp"

namespace crs::host {

struct Target {
  std::string name;
  fs::path origin;
  RowsByType given;                ///< The snapshot and the user's inputs.
  json::object surroundings = {};  ///< What its commands can see, where that is not the usual.
};

/// A step's part in the run for one target.
struct StepRun {
  enum State { kWaiting, kOpen, kDone, kSkipped, kStopped };

  const Node* node = nullptr;
  size_t place = 0;

  // From `prepare`.
  json::object facts;
  std::string left_out;  ///< Why it takes no part, when it does not.
  std::string refusal;   ///< A configuration error.

  /// What reused tasks said when they ran. It is as true now.
  std::set<std::string> old_warnings;

  // In this round.
  State state = kWaiting;
  std::string reason;
  RowsByType inputs;  ///< Those consumed whole.
  std::optional<Backlog> backlog;
  size_t running = 0;
  bool had_task = false;
  bool interrupted = false;
  size_t failed = 0;
  std::vector<std::string> failures;  ///< The first few.

  // Over the whole run.
  size_t tasks = 0;
  size_t reused = 0;
  double seconds = 0;
  Metrics metrics;

  bool closed() const { return state >= kDone; }
  bool has_work() const { return state == kOpen && !backlog->empty(); }
  const char* state_name() const;
  void add_failure(std::string text);
};

/// The artifacts that stand in one round.
struct Standing {
  RowsByType live;
  /// The place of the last step that made each, plus one; 0 for those given or carried over.
  std::unordered_map<Row, uint32_t> makers;
};

class Plan {
 public:
  Plan(const Graph& graph, const Types& types, Store& store, Target target, double time,
       unsigned rounds);

  /// Opens the steps whose inputs are complete, takes earlier tasks over, and closes finished
  /// steps.
  void advance();
  bool finished() const;
  /// Once this round is finished, and if it has something new for the next.
  bool begin_next_round();

  /// Goes over the round again, after the user has stopped the run, for the summary steps alone.
  void wind_up();

  /// Makes a task's output known to its consumers.
  void publish(const StepRun& step, Row artifact, const std::string& type);
  /// Counts a task that has ended towards its step's totals, once.
  void account(StepRun& step, const TaskRecord& task, bool reused);

  const Target& target() const { return target_; }
  unsigned round() const { return round_; }
  bool stopped() const { return stopped_; }
  std::vector<StepRun>& steps() { return steps_; }
  const std::vector<StepRun>& steps() const { return steps_; }
  const Standing& standing() const { return standing_; }
  /// Everything that this run has used or made, in any round.
  const std::unordered_set<Row>& tasks() const { return accounted_; }

  /// Cores in use and core-seconds used, for fair shares among targets.
  unsigned busy_cores = 0;
  double usage = 0;

 private:
  void begin_round();
  bool has_more_for_next_round();
  void advance(StepRun& step);
  bool whole_inputs_complete(const StepRun& step) const;
  void open(StepRun& step);
  Context context_of(const StepRun& step) const;
  void close(StepRun& step);
  bool reuse(StepRun& step, TaskRecord& task);
  bool intact(Row row, const StoredArtifact& artifact);
  void add(Row artifact, const std::string& type, uint32_t maker);

  const Types& types_;
  Store& store_;
  const Target target_;
  const double time_;
  const unsigned rounds_;

  std::vector<StepRun> steps_;
  unsigned round_ = 1;
  bool stopped_ = false;
  Standing standing_;
  Standing last_round_;
  RowsByType earlier_;
  std::unordered_set<Row> accounted_;
  std::unordered_set<Row> checked_blobs_;
};

}  // namespace crs::host
