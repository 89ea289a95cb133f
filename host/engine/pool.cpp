#include "engine/pool.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "base/clock.hpp"

namespace crs::host {
namespace {

/// An idle worker on a cluster holds cores that others could use.
constexpr double kClusterIdleSeconds = 3;
constexpr double kCancelSeconds = 1;

/// Each worker takes two descriptors, and the usual soft limit is 1024.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Pool::Pool(WorkbenchSettings common, const Types& types, std::vector<std::string> cluster_arguments)
    : common_(std::move(common)), types_(types), cluster_{std::move(cluster_arguments), {}} {
  raise_descriptor_limit();
}

Pool::~Pool() {
  for (Worker& worker : workers_) retire(worker);
  leaving_.splice(leaving_.end(), workers_);
  const double deadline = now() + kCancelSeconds;
  for (const Worker& worker : leaving_)
    worker.link.child().wait_for(std::max(0.0, deadline - now()));
}

Worker& Pool::acquire(const Shape& shape) {
  for (Worker& worker : workers_)
    if (!worker.job && !worker.retired && worker.shape == shape) return worker;
  return launch(shape);
}

Worker& Pool::launch(const Shape& shape) {
  const PluginInfo& plugin = *shape.plugin->info;
  OwnedFd& log = logs_[plugin.name];
  if (log.get() < 0)
    log = OwnedFd(
        open(log_of(shape).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666));
  Worker& worker =
      workers_.emplace_back(++launched_, shape, worker_command(shape, cluster_), log.get());
  WorkbenchSettings settings = common_;
  settings.plugin_file = plugin.file;
  settings.plugin_digest = plugin.digest;
  settings.options = shape.plugin->options;
  settings.types = produced_types(plugin, types_);
  // A node's own disk is faster than the shared one, and Slurm cleans up after a job.
  if (shape.remote) settings.scratch.clear();
  worker.link.send(settings.to_message());
  worker.last_heard = now();
  return worker;
}

fs::path Pool::log_of(const Shape& shape) const {
  return common_.store / "logs" / (shape.plugin->info->name + ".out");
}

void Pool::retire(Worker& worker) {
  if (std::exchange(worker.retired, true)) return;
  worker.link.hang_up();
  worker.link.child().signal(worker.shape.remote ? SIGTERM : SIGKILL);
}

void Pool::avoid(const std::string& node) {
  if (!std::ranges::count(cluster_.lost_nodes, node)) cluster_.lost_nodes.push_back(node);
}

void Pool::release_idle_cluster_workers(double idle_seconds) {
  for (Worker& worker : workers_)
    if (worker.shape.remote && !worker.job && now() - worker.last_heard > idle_seconds)
      retire(worker);
}

std::vector<Worker*> Pool::wait(double seconds, int other_fd) {
  const bool queued = std::ranges::any_of(
      workers_, [](const Worker& worker) { return worker.shape.remote && worker.node.empty(); });
  release_idle_cluster_workers(queued ? 0.2 : kClusterIdleSeconds);
  leaving_.remove_if(
      [](const Worker& worker) { return worker.link.child().wait_for(0).has_value(); });

  std::vector<pollfd> watched;
  for (auto worker = workers_.begin(); worker != workers_.end();) {
    if (worker->retired) {
      leaving_.splice(leaving_.end(), workers_, worker++);
      continue;
    }
    watched.push_back({worker->link.fd(),
                       static_cast<short>(worker->link.has_unsent() ? POLLIN | POLLOUT : POLLIN),
                       0});
    ++worker;
  }
  watched.push_back({other_fd, POLLIN, 0});
  poll(watched.data(), watched.size(), static_cast<int>(seconds * 1000));

  std::vector<Worker*> readable;
  auto state = watched.begin();
  for (Worker& worker : workers_) {
    const short events = state++->revents;
    if (events & POLLOUT) worker.link.flush();
    if (events & ~POLLOUT) readable.push_back(&worker);
  }
  return readable;
}

json::array produced_types(const PluginInfo& plugin, const Types& types) {
  json::array list;
  for (const auto& [id, type] : types)
    if (std::ranges::any_of(plugin.steps,
                            [&wanted = id](const StepInfo& step) { return step.makes(wanted); }))
      list.push_back(type.to_json());
  return list;
}

}  // namespace crs::host
