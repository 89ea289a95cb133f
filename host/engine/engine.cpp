// The engine's loop: starting tasks, deadlines and stopping. conversation.cpp has what it says to
// workers, and status.cpp what it says about the run.
#include "engine/engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/limits.hpp"
#include "base/words.hpp"

namespace crs::host {
namespace {

constexpr double kTickSeconds = 0.1;
constexpr double kStopSeconds = 0.6;
constexpr double kWindUpSeconds = 30;
constexpr double kSilenceSeconds = 20;

std::atomic<int> stop_requests = 0;

void request_stop(int) {
  if (++stop_requests > 1) _exit(kExitPartial);
}

WorkbenchSettings common_settings(const Store& store, const EngineSettings& settings) {
  return {.store = store.folder(),
          .scratch = store.folder() / "tmp",
          .isolated = settings.isolated,
          .mounts = settings.mounts};
}

}  // namespace

Engine::Engine(const Graph& graph, const Types& types, Store& store, const EngineSettings& settings,
               ModelService& model, Observer& observer)
    : graph_(graph),
      types_(types),
      store_(store),
      settings_(settings),
      model_(model),
      observer_(observer),
      ledger_(store, observer, settings.time),
      capacity_(settings.jobs, settings.cluster),
      pool_(common_settings(store, settings), types, settings.cluster_arguments) {}

Engine::~Engine() {
  cancelled_ = true;
  model_.stop();
}

void Engine::stop_on_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // Under nohup, a hang-up is meant to be ignored.
    if (std::signal(number, request_stop) == SIG_IGN && number == SIGHUP)
      std::signal(number, SIG_IGN);
  }
}

void Engine::add(Target target) {
  if (!settings_.isolated) target.surroundings["sandbox"] = false;
  if (!settings_.mounts.empty()) target.surroundings["mounts"] = json_array(settings_.mounts);
  plans_.emplace_back(graph_, types_, store_, std::move(target), settings_.time, settings_.rounds);
}

void Engine::prepare() {
  for (Plan& plan : plans_)
    for (StepRun& step : plan.steps())
      if (step.node->step->prepares) preparations_.push_back({&plan, &step, true});
  while (!preparations_.empty() || running_ > 0) {
    for (; !preparations_.empty() && capacity_.has_free_core(); preparations_.pop_front()) {
      capacity_.reserve(preparations_.front());
      start(preparations_.front());
    }
    turn();
  }
}

void Engine::run() {
  for (;;) {
    if (stopped() && running_ == 0 && !std::exchange(wound_up_, true))
      for (Plan& plan : plans_) plan.wind_up();
    if (!stopped() || wound_up_) dispatch();
    if (running_ == 0 && std::ranges::all_of(plans_, &Plan::finished)) break;
    turn();
  }
  ledger_.commit();
}

void Engine::dispatch() {
  for (Plan& plan : plans_) {
    do {
      plan.advance();
      ledger_.note_steps(plan);
    } while (plan.begin_next_round());
  }
  for (const bool background : {false, true})
    while (auto job = capacity_.next(plans_, background)) start(std::move(*job));
}

void Engine::start(Job job) {
  Shape shape{job.node().plugin,
              settings_.cluster && !job.preparing && !stopped() && !job.info().has(CRS_STEP_LOCAL)};
  if (shape.remote) {
    shape.cores = job.cores;
    shape.memory_mb = job.info().memory_mb;
  }
  ledger_.begin(job);
  Worker& worker = pool_.acquire(shape);
  worker.job = std::move(job);
  ++running_;
  if (!worker.node.empty()) hand_over(worker);
}

void Engine::turn() {
  for (Worker* worker : pool_.wait(kTickSeconds, slow_calls_.fd())) listen_to(*worker);
  for (const SlowCalls::Finished& call : slow_calls_.take_finished()) deliver(call);
  check_stop();
  ledger_.commit_if_due();
  if (now() < next_tick_) return;
  for (Worker& worker : pool_.workers())
    if (worker.job) check_deadline(worker);
  observer_.progress(status());
  next_tick_ = now() + kTickSeconds;
}

void Engine::check_stop() {
  if (stop_requests == 0 || stopped()) return;
  stop_time_ = now();
  cancelled_ = true;
  model_.stop();
  observer_.event({{"event", "stopping"}});
  for (Worker& worker : pool_.workers()) {
    worker.link.send({{{"is", "stop"}}});
    if (worker.job && worker.node.empty() && worker.shape.remote) abandon(worker, CRS_STOPPED, "");
  }
}

void Engine::check_deadline(Worker& worker) {
  const Job& job = *worker.job;
  if (stopped() && !job.preparing &&
      now() - stop_time_ > (wound_up_ ? kWindUpSeconds : kStopSeconds))
    return abandon(worker, CRS_STOPPED, "it was killed, as it went on after the run was stopped");
  if (worker.node.empty()) {
    // A cluster may keep a worker in its queue for any time.
    if (!worker.shape.remote && now() - worker.last_heard > limits::kPrepareSeconds)
      abandon(worker, CRS_FAILED, "the plugin hung while loading");
    return;
  }
  if (worker.shape.remote && now() - worker.last_heard > kSilenceSeconds)
    return lose(worker,
                fmt::format("node {} has been silent for {} s", worker.node, kSilenceSeconds),
                true);
  double limit = job.preparing ? limits::kPrepareSeconds : job.info().timeout_seconds;
  if (settings_.task_timeout > 0) limit = settings_.task_timeout;
  if (limit == 0) limit = limits::kTaskSeconds;
  if (now() - job.started > job.seconds + limit)
    abandon(
        worker, CRS_FAILED,
        fmt::format(
            "the plugin was killed after its time limit of {}. --task-timeout changes the limit",
            duration_text(job.seconds + limit)));
}

void Engine::end_job(Worker& worker, int32_t status, const std::string& reason) {
  if (!worker.job) return;
  ledger_.end(*worker.job, status, reason);
  capacity_.release(*worker.job);
  worker.job.reset();
  --running_;
}

void Engine::abandon(Worker& worker, int32_t status, const std::string& reason) {
  pool_.retire(worker);
  end_job(worker, status, reason);
}

/// On a cluster a worker can be lost to a failing node or to the scheduler, which cannot be told
/// for sure from a plugin's crash. So the task gets a few more tries.
void Engine::lose(Worker& worker, const std::string& reason, bool node_is_gone) {
  constexpr unsigned kMostLosses = 3;
  if (stopped() && !wound_up_) return abandon(worker, CRS_STOPPED, reason);
  if (!worker.job || !worker.shape.remote || ++losses_[worker.job->record.row] >= kMostLosses)
    return abandon(worker, CRS_FAILED, reason);
  if (node_is_gone) pool_.avoid(worker.node);
  pool_.retire(worker);
  ledger_.postpone(*worker.job, reason);
  capacity_.release(*worker.job);
  worker.job.reset();
  --running_;
}

}  // namespace crs::host
