// Runs the plans' tasks on workers, on one thread that never waits for any one of them.
#pragma once

#include "engine/capacity.hpp"
#include "engine/ledger.hpp"
#include "engine/pool.hpp"
#include "engine/slow_calls.hpp"
#include "services/model/model_service.hpp"

namespace crs::host {

struct EngineSettings {
  unsigned jobs = 1;
  double time = 0;
  unsigned rounds = 1;
  double task_timeout = 0;  ///< Replaces every step's own, unless it is 0.
  bool cluster = false;
  std::vector<std::string> cluster_arguments;
  bool isolated = true;
  std::vector<std::string> mounts;
};

class Engine {
 public:
  Engine(const Graph& graph, const Types& types, Store& store, const EngineSettings& settings,
         ModelService& model, Observer& observer);
  ~Engine();

  void add(Target target);

  /// Calls every step's `prepare`. Those that refuse the configuration are left with a `refusal`.
  void prepare();
  /// Returns when every plan is finished, or wound up after the user has stopped the run. Throws
  /// StoreError when the results folder cannot be written.
  void run();

  /// Makes SIGINT, SIGTERM and SIGHUP stop the run. A second one ends the program at once.
  static void stop_on_signals();
  bool stopped() const { return stop_time_ > 0; }

  const std::list<Plan>& plans() const { return plans_; }
  /// Each target's steps and how far they are.
  json::array status();

 private:
  void turn();
  void dispatch();
  void start(Job job);
  void hand_over(Worker& worker);
  void listen_to(Worker& worker);
  void handle(Worker& worker, const Message& message);
  void answer(Worker& worker, const Message& request);
  void deliver(const SlowCalls::Finished& call);
  void conclude(Worker& worker, const Message& done);
  void end_job(Worker& worker, int32_t status, const std::string& reason);
  void abandon(Worker& worker, int32_t status, const std::string& reason);
  void lose(Worker& worker, const std::string& reason, bool node_is_gone);
  void check_deadline(Worker& worker);
  void check_stop();
  json::object status_of(const Plan& plan);

  const Graph& graph_;
  const Types& types_;
  Store& store_;
  const EngineSettings settings_;
  ModelService& model_;
  Observer& observer_;

  std::list<Plan> plans_;
  std::deque<Job> preparations_;
  Ledger ledger_;
  Capacity capacity_;
  size_t running_ = 0;
  std::map<Row, unsigned> losses_;  ///< How many workers each task has lost.
  double next_tick_ = 0;
  double stop_time_ = 0;
  bool wound_up_ = false;
  std::atomic<bool> cancelled_ = false;
  SlowCalls slow_calls_;
  Pool pool_;
};

}  // namespace crs::host
