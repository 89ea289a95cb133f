#include "engine/ledger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "base/clock.hpp"
#include "base/limits.hpp"

namespace crs::host {
namespace {

constexpr double kCommitSeconds = 0.25;
constexpr size_t kMostWarningsKept = 10;
constexpr double kSlowTaskSeconds = 0.02;

double elapsed(const Job& job) { return job.started > 0 ? now() - job.started : 0; }

}  // namespace

Ledger::Ledger(Store& store, Observer& observer, double time)
    : store_(store), observer_(observer), time_(time) {}

void Ledger::begin(Job& job) {
  if (job.preparing) return;
  TaskRecord& record = job.record;
  if (record.row == 0 && !record.reason.empty())
    log(job, CRS_LOG_WARNING, fmt::format("runs again, because {}", record.reason));
  if (job.info().has(CRS_STEP_TIMED)) {
    job.spent = record.state == "done" ? record.budget : std::min(record.seconds, time_);
    job.seconds = time_ - job.spent;
  }
  record.state = "running";
  record.reason.clear();
  record.reusable = !job.plan->stopped();
  store_.save(record);
  ++job.step->running;
  job.step->had_task = true;
}

void Ledger::emit(Job& job, const StoredArtifact& artifact) {
  if (job.preparing || !job.info().makes(artifact.type) ||
      artifact.target != job.plan->target().name)
    throw Error("it holds an artifact that the task may not emit");
  for (const auto& [name, id] : artifact.references)
    if (store_.find(id) == 0 && job.violation.empty())
      job.violation = fmt::format(
          "it emitted a {} whose reference '{}' is not the id of an artifact", artifact.type, name);
  if (job.plan->standing().makers.size() + job.held_back.size() >= limits::kArtifacts)
    throw Error(
        fmt::format("the target has reached the limit of {} artifacts", limits::kArtifacts));
  if (!job.violation.empty()) return;
  const Row row = store_.add(artifact);
  if (job.info().has(CRS_STEP_ATOMIC))
    job.held_back.emplace_back(row, artifact.type);
  else
    publish(job, row, artifact.type);
}

void Ledger::publish(Job& job, Row artifact, const std::string& type) {
  store_.add_output(job.record, artifact);
  job.plan->publish(*job.step, artifact, type);
}

void Ledger::publish_held_back(Job& job) {
  for (const auto& [row, type] : job.held_back) publish(job, row, type);
}

void Ledger::log(Job& job, uint32_t level, const std::string& text) {
  if (level == CRS_LOG_WARNING && job.started > 0 && job.warnings.size() < kMostWarningsKept)
    job.warnings.push_back(text);
  json::object entry = event("log", *job.plan, *job.step);
  entry["level"] = level == CRS_LOG_DEBUG ? "debug" : level == CRS_LOG_INFO ? "info" : "warning";
  entry["text"] = text;
  observer_.event(entry);
}

void Ledger::checkpoint(Job& job) {
  if (job.preparing || !job.info().has(CRS_STEP_TIMED)) return;
  job.record.seconds = job.spent + elapsed(job);
  store_.save(job.record);
}

void Ledger::end(Job& job, int32_t status, const std::string& reason) {
  if (job.preparing) return end_preparation(job, status, reason);
  TaskRecord& record = job.record;
  StepRun& step = *job.step;
  if (status == CRS_OK) publish_held_back(job);
  record.state = status == CRS_OK ? "done" : status == CRS_STOPPED ? "stopped" : "failed";
  record.reason = status == CRS_OK ? join(job.warnings, "\n") : reason;
  record.seconds = job.spent + elapsed(job);
  if (status == CRS_OK) record.budget = time_;
  if (job.metrics.is_object()) record.metrics = compact_json(job.metrics);
  store_.save(record);

  --step.running;
  job.plan->account(step, record, false);
  job.plan->usage += elapsed(job) * job.cores;
  if (status == CRS_STOPPED) step.interrupted = true;
  if (record.state == "failed") step.add_failure(reason);
  if (elapsed(job) > kSlowTaskSeconds) commit_due_ = 0;
  if (record.state != "failed" && !observer_.wants_tasks()) return;
  json::object entry = event("task", *job.plan, step);
  entry.insert({{"task", fmt::format("t{}", record.row)},
                {"state", record.state},
                {"reason", reason},
                {"seconds", elapsed(job)},
                {"outputs", record.outputs.size()},
                {"node", record.node}});
  uncommitted_events_.push_back(std::move(entry));
}

void Ledger::end_preparation(Job& job, int32_t status, const std::string& reason) {
  if (status == CRS_OK) return;
  StepRun& step = *job.step;
  step.left_out = reason.empty() ? "it has no part in this run" : reason;
  if (status == CRS_SKIPPED || status == CRS_STOPPED || !step.refusal.empty()) return;
  step.add_failure(reason);
  json::object entry = event("task", *job.plan, step);
  entry.insert({{"state", "failed"}, {"reason", reason}});
  observer_.event(entry);
}

void Ledger::postpone(Job& job, const std::string& reason) {
  log(job, CRS_LOG_WARNING, reason + "; its task runs again");
  checkpoint(job);
  --job.step->running;
  job.step->backlog->put_back(std::move(job.record));
}

void Ledger::note_steps(const Plan& plan) {
  for (const StepRun& step : plan.steps()) {
    const std::string_view state = step.state_name();
    const Told told{state, step.closed() ? step.tasks : 0};
    if (state == "waiting" || std::exchange(told_[&step], told) == told) continue;
    if (step.closed()) commit();
    for (const std::string& text : step.closed() ? step.old_warnings : std::set<std::string>()) {
      json::object warning = event("log", plan, step);
      warning.insert({{"level", "warning"}, {"text", text}});
      observer_.event(warning);
    }
    json::object entry = event("step", plan, step);
    entry.insert({{"state", state},
                  {"reason", step.reason},
                  {"tasks", step.tasks},
                  {"reused", step.reused},
                  {"seconds", step.seconds},
                  {"metrics", step.metrics.totals()}});
    observer_.event(entry);
  }
}

void Ledger::commit_if_due() {
  if (now() >= commit_due_) commit();
}

void Ledger::commit() {
  store_.commit();
  commit_due_ = now() + kCommitSeconds;
  for (const json::object& entry : std::exchange(uncommitted_events_, {})) observer_.event(entry);
}

json::object Ledger::event(const char* kind, const Plan& plan, const StepRun& step) const {
  return {{"event", kind},
          {"target", plan.target().name},
          {"round", plan.round()},
          {"step", step.node->name}};
}

}  // namespace crs::host
