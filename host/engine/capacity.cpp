#include "engine/capacity.hpp"

#include <algorithm>

#include "base/machine.hpp"

namespace crs::host {
namespace {

StepRun* last_step_with_work(Plan& plan, bool background) {
  for (auto step = plan.steps().rbegin(); step != plan.steps().rend(); ++step)
    if (step->has_work() && step->node->step->has(CRS_STEP_BACKGROUND) == background) return &*step;
  return nullptr;
}

uint64_t memory_of(const Job& job) { return job.preparing ? 0 : job.info().memory_mb; }

}  // namespace

Capacity::Capacity(unsigned cores, bool cluster)
    : cores_(cores), cluster_(cluster), memory_mb_(available_memory_mb()) {}

std::optional<Job> Capacity::next(std::list<Plan>& plans, bool background) {
  const Used& used = used_[background];
  if (used.cores >= cores_) return std::nullopt;
  Job job;
  for (Plan& plan : plans) {
    if (job.plan &&
        std::pair(plan.busy_cores, plan.usage) >= std::pair(job.plan->busy_cores, job.plan->usage))
      continue;
    if (StepRun* step = last_step_with_work(plan, background)) job = {&plan, step};
  }
  if (!job.plan) return std::nullopt;

  const unsigned free = cores_ - used.cores;
  const unsigned needed = std::min(job.info().cores, cores_);
  if (needed > free ||
      (!cluster_ && used.cores > 0 && used.memory_mb + memory_of(job) > memory_mb_))
    return std::nullopt;
  job.record = job.step->backlog->take(free / needed);
  // Spare cores go to a task only when no sibling and no other target could use them.
  const unsigned share = std::max(1U, cores_ / static_cast<unsigned>(plans.size()));
  job.cores = cluster_ || job.step->has_work()
                  ? needed
                  : std::max(needed, std::min({job.info().max_cores, free, share}));
  reserve(job);
  return job;
}

void Capacity::reserve(const Job& job) {
  used_[job.background()].cores += job.cores;
  used_[job.background()].memory_mb += memory_of(job);
  job.plan->busy_cores += job.cores;
}

void Capacity::release(const Job& job) {
  used_[job.background()].cores -= job.cores;
  used_[job.background()].memory_mb -= memory_of(job);
  job.plan->busy_cores -= job.cores;
}

}  // namespace crs::host
