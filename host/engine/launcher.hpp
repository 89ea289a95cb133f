// How a worker is started: on this machine, or on a cluster's node through srun.
#pragma once

#include "base/child.hpp"
#include "graph/selection.hpp"

namespace crs::host {

/// What a worker is started for. A task takes only a worker of its own shape.
struct Shape {
  const SelectedPlugin* plugin = nullptr;
  bool remote = false;
  unsigned cores = 0;  ///< These two matter only to a cluster, and are 0 otherwise.
  unsigned memory_mb = 0;

  bool operator==(const Shape&) const = default;
};

struct Cluster {
  std::vector<std::string> arguments;  ///< The user's own, for srun.
  std::vector<std::string> lost_nodes;
};

/// Everything but the descriptors.
ChildSettings worker_command(const Shape& shape, const Cluster& cluster);

/// Throws Error, naming the cause, unless jobs can be submitted from here.
void check_cluster();

}  // namespace crs::host
