// The work that a step has left in one round.
#pragma once

#include <deque>
#include <functional>
#include <unordered_set>

#include "graph/graph.hpp"
#include "store/store.hpp"

namespace crs::host {

/// How artifacts fall into batches depends on timing, so a task cannot be looked up by its inputs
/// before it is formed. Instead, arrivals are matched against the batches of earlier tasks.
class Backlog {
 public:
  /// Returns true when it has taken an earlier task over as finished. Otherwise the task is run
  /// again, as the function leaves it.
  using Reuse = std::function<bool(TaskRecord&)>;

  Backlog(const Node& node, Row context, std::vector<TaskRecord> earlier);

  /// Takes in what has arrived since the last call. Part of an earlier batch waits for the rest of
  /// it, until `complete` says that no more will come.
  void collect(const RowsByType& live, bool complete, const Reuse& reuse);

  bool empty() const;
  /// The next task. What is waiting is shared out evenly among `free_slots` tasks.
  TaskRecord take(size_t free_slots);
  void put_back(TaskRecord task) { ready_.push_front(std::move(task)); }

 private:
  struct Queue {
    const InputInfo* input;
    size_t seen = 0;
    std::deque<Row> waiting = {};
    std::set<Row> held = {};
  };

  void admit(Queue& queue, Row row, const Reuse& reuse);
  void take_over(TaskRecord& task, const Reuse& reuse);

  Row context_;
  std::vector<Queue> queues_;
  std::deque<TaskRecord> ready_;
  std::vector<TaskRecord> earlier_;
  std::unordered_multimap<Row, size_t> earlier_by_input_;
  std::vector<size_t> arrivals_;  ///< How much of each earlier batch has come.
  bool whole_task_pending_;
};

}  // namespace crs::host
