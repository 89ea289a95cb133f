#include "engine/backlog.hpp"

#include <algorithm>

namespace crs::host {

Backlog::Backlog(const Node& node, Row context, std::vector<TaskRecord> earlier)
    : context_(context),
      earlier_(std::move(earlier)),
      whole_task_pending_(
          std::ranges::count(node.step->consumes, uint32_t{CRS_EACH}, &InputInfo::mode) == 0) {
  for (const InputInfo& input : node.inputs)
    if (input.mode == CRS_EACH) queues_.push_back({&input});
  for (size_t place = 0; place < earlier_.size(); ++place)
    for (const Row input : earlier_[place].batch) earlier_by_input_.emplace(input, place);
  arrivals_.resize(earlier_.size());
}

void Backlog::collect(const RowsByType& live, bool complete, const Reuse& reuse) {
  if (std::exchange(whole_task_pending_, false)) {
    if (earlier_.empty())
      ready_.push_back({.context = context_});
    else
      take_over(earlier_.back(), reuse);
  }
  for (Queue& queue : queues_) {
    if (const auto rows = live.find(queue.input->type); rows != live.end())
      while (queue.seen < rows->second.size()) admit(queue, rows->second[queue.seen++], reuse);
    if (!complete) continue;
    queue.waiting.insert(queue.waiting.end(), queue.held.begin(), queue.held.end());
    queue.held.clear();
  }
}

void Backlog::admit(Queue& queue, Row row, const Reuse& reuse) {
  auto [match, end] = earlier_by_input_.equal_range(row);
  if (match == end) return queue.waiting.push_back(row);
  queue.held.insert(row);
  for (; match != end; ++match) {
    TaskRecord& task = earlier_[match->second];
    // Batches of different runs may overlap, so some of this one may be spoken for.
    if (++arrivals_[match->second] < task.batch.size() ||
        !std::ranges::all_of(task.batch, [&](Row input) { return queue.held.contains(input); }))
      continue;
    for (const Row input : task.batch) queue.held.erase(input);
    return take_over(task, reuse);
  }
}

void Backlog::take_over(TaskRecord& task, const Reuse& reuse) {
  if (!reuse(task)) ready_.push_back(task);
}

bool Backlog::empty() const {
  return ready_.empty() &&
         std::ranges::all_of(queues_, [](const Queue& queue) { return queue.waiting.empty(); });
}

TaskRecord Backlog::take(size_t free_slots) {
  TaskRecord task{.context = context_};
  if (!ready_.empty()) {
    task = std::move(ready_.front());
    ready_.pop_front();
    return task;
  }
  Queue& queue =
      *std::ranges::find_if(queues_, [](const Queue& entry) { return !entry.waiting.empty(); });
  const size_t share = (queue.waiting.size() + free_slots - 1) / free_slots;
  const auto end =
      queue.waiting.begin() + static_cast<ptrdiff_t>(std::min(share, queue.input->batch));
  task.batch.assign(queue.waiting.begin(), end);
  queue.waiting.erase(queue.waiting.begin(), end);
  return task;
}

}  // namespace crs::host
