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
    if (!earlier_[place].batch.empty())
      earlier_by_input_.emplace(earlier_[place].batch.front(), place);
}

void Backlog::collect(const RowsByType& live, const Reuse& reuse) {
  if (std::exchange(whole_task_pending_, false)) {
    if (earlier_.empty())
      ready_.push_back({.context = context_});
    else
      take_over(earlier_.back(), reuse);
  }
  for (Queue& queue : queues_)
    if (const auto rows = live.find(queue.input->type);
        rows != live.end() && rows->second.size() > queue.seen)
      collect(queue, rows->second, reuse);
}

void Backlog::collect(Queue& queue, const std::vector<Row>& arrived, const Reuse& reuse) {
  const std::vector<Row> fresh(arrived.begin() + static_cast<ptrdiff_t>(queue.seen), arrived.end());
  queue.seen = arrived.size();
  std::unordered_set<Row> free(fresh.begin(), fresh.end());
  for (const Row row : fresh) {
    for (auto [match, end] = earlier_by_input_.equal_range(row); match != end; ++match) {
      TaskRecord& task = earlier_[match->second];
      if (!std::ranges::all_of(task.batch, [&](Row input) { return free.contains(input); }))
        continue;
      for (const Row input : task.batch) free.erase(input);
      take_over(task, reuse);
      break;
    }
  }
  for (const Row row : fresh)
    if (free.contains(row)) queue.waiting.push_back(row);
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
