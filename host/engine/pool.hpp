// The workers of a run: started when needed, kept for the next task, and ended with the pool.
#pragma once

#include <list>

#include "engine/job.hpp"
#include "engine/worker_link.hpp"
#include "worker/workbench.hpp"

namespace crs::host {

struct Worker {
  Worker(uint64_t its_serial, const Shape& its_shape, ChildSettings command, int log)
      : serial(its_serial), shape(its_shape), link(std::move(command), log) {}

  uint64_t serial;
  Shape shape;
  WorkerLink link;
  std::string node;  ///< Empty until it is ready.
  double last_heard = 0;
  std::optional<Job> job;
  bool retired = false;
};

class Pool {
 public:
  /// `common` holds the settings that do not depend on the plugin.
  Pool(WorkbenchSettings common, const Types& types, std::vector<std::string> cluster_arguments);
  ~Pool();

  /// An idle worker of this shape, or else a new one.
  Worker& acquire(const Shape& shape);
  /// Ends a worker. It stays in workers() until the next wait.
  void retire(Worker& worker);
  /// Starts no further worker on this node.
  void avoid(const std::string& node);

  /// The workers that have something to read, after waiting up to `seconds` for one of them or
  /// for `other_fd`.
  std::vector<Worker*> wait(double seconds, int other_fd);

  std::list<Worker>& workers() { return workers_; }
  fs::path log_of(const Shape& shape) const;

 private:
  Worker& launch(const Shape& shape);
  void release_idle_cluster_workers(double idle_seconds);

  WorkbenchSettings common_;
  const Types& types_;
  Cluster cluster_;
  std::map<std::string, OwnedFd> logs_;
  std::list<Worker> workers_;
  std::list<Worker> leaving_;
  uint64_t launched_ = 0;
};

/// The types that a plugin's steps produce, for WorkbenchSettings.
json::array produced_types(const PluginInfo& plugin, const Types& types);

}  // namespace crs::host
