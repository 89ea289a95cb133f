// Who gets the cores next.
#pragma once

#include <list>

#include "engine/job.hpp"

namespace crs::host {

/// Background tasks are counted apart from the others, to which they lend their cores.
class Capacity {
 public:
  /// On a cluster, memory is the cluster's concern and a task gets only the cores that it needs.
  Capacity(unsigned cores, bool cluster);

  /// Takes the next task from a plan and reserves what it needs, unless nothing waits or the task
  /// whose turn it is does not fit. The target that uses least goes first, and of its steps the
  /// one furthest downstream.
  std::optional<Job> next(std::list<Plan>& plans, bool background);

  bool has_free_core() const { return used_[0].cores < cores_; }
  void reserve(const Job& job);
  void release(const Job& job);

 private:
  struct Used {
    unsigned cores = 0;
    uint64_t memory_mb = 0;
  };

  unsigned cores_;
  bool cluster_;
  uint64_t memory_mb_;
  Used used_[2];
};

}  // namespace crs::host
