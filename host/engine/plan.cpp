#include "engine/plan.hpp"

#include <algorithm>

#include "registry/options.hpp"

namespace crs::host {
namespace {

constexpr size_t kMostFailuresKept = 20;

const std::vector<Row>& rows_of(const RowsByType& rows, const std::string& type) {
  static const std::vector<Row> none;
  const auto found = rows.find(type);
  return found == rows.end() ? none : found->second;
}

}  // namespace

const char* StepRun::state_name() const {
  if (state == kWaiting) return "waiting";
  if (state == kOpen) return had_task ? "running" : "waiting";
  if (failed > 0) return "failed";
  return state == kDone ? "done" : state == kSkipped ? "skipped" : "stopped";
}

void StepRun::add_failure(std::string text) {
  if (++failed <= kMostFailuresKept) failures.push_back(std::move(text));
}

Plan::Plan(const Graph& graph, const Types& types, Store& store, Target target, double time,
           unsigned rounds)
    : types_(types),
      store_(store),
      target_(std::move(target)),
      time_(time),
      rounds_(rounds),
      steps_(graph.nodes.size()) {
  for (size_t place = 0; place < steps_.size(); ++place) {
    steps_[place].node = &graph.nodes[place];
    steps_[place].place = place;
  }
  begin_round();
}

void Plan::begin_round() {
  standing_ = {};
  for (const auto& [type, rows] : target_.given)
    for (const Row row : rows) add(row, type, 0);
  for (const auto& [type, rows] : last_round_.live)
    if (types_.contains(type) && types_.at(type).accumulates)
      for (const Row row : rows) add(row, type, 0);
  for (StepRun& step : steps_) {
    step.state = StepRun::kWaiting;
    step.reason.clear();
    step.had_task = step.interrupted = false;
    // A new round tries failed tasks again, but not a step that could not be prepared.
    if (stopped_ || !step.left_out.empty()) continue;
    step.failed = 0;
    step.failures.clear();
  }
}

void Plan::advance() {
  for (StepRun& step : steps_) advance(step);
}

bool Plan::begin_next_round() {
  if (!finished() || stopped_ || round_ == rounds_ || !has_more_for_next_round()) return false;
  ++round_;
  last_round_ = standing_;
  begin_round();
  return true;
}

bool Plan::finished() const { return std::ranges::all_of(steps_, &StepRun::closed); }

bool Plan::has_more_for_next_round() {
  bool more = false;
  for (const StepRun& step : steps_) {
    for (const InputInfo& input : step.node->inputs) {
      if (input.mode != CRS_EARLIER || !step.left_out.empty()) continue;
      std::vector<Row>& rows = earlier_[input.type];
      const std::unordered_set<Row> known(rows.begin(), rows.end());
      std::ranges::copy_if(rows_of(standing_.live, input.type), std::back_inserter(rows),
                           [&](Row row) { return !known.contains(row); });
      more = more || rows.size() > known.size();
    }
  }
  return more;
}

void Plan::wind_up() {
  if (finished()) return;
  stopped_ = true;
  if (round_ == 1) return begin_round();
  // Half a round would show less than the whole one before it.
  standing_ = last_round_;
  for (StepRun& step : steps_)
    if (!step.closed()) step.state = StepRun::kStopped;
}

void Plan::advance(StepRun& step) {
  if (step.state == StepRun::kWaiting && whole_inputs_complete(step)) open(step);
  if (step.state != StepRun::kOpen) return;
  const bool complete = std::ranges::all_of(step.node->upstream,
                                            [&](size_t place) { return steps_[place].closed(); });
  step.backlog->collect(standing_.live, complete,
                        [&](TaskRecord& task) { return reuse(step, task); });
  if (stopped_ && !step.node->step->has(CRS_STEP_SUMMARY)) {
    for (; !step.backlog->empty(); step.backlog->take(1)) step.interrupted = true;
  }
  if (complete && step.running == 0 && step.backlog->empty()) close(step);
}

bool Plan::whole_inputs_complete(const StepRun& step) const {
  return std::ranges::all_of(step.node->upstream, [&](size_t place) {
    return steps_[place].closed() ||
           std::ranges::none_of(step.node->inputs, [&](const InputInfo& input) {
             return input.mode == CRS_ALL && steps_[place].node->step->makes(input.type);
           });
  });
}

void Plan::open(StepRun& step) {
  step.reason = step.left_out;
  for (const InputInfo& input : step.node->inputs) {
    if (input.mode == CRS_EACH) continue;
    const auto& rows = step.inputs[input.type] =
        rows_of(input.mode == CRS_ALL ? standing_.live : earlier_, input.type);
    if (rows.empty() && !input.optional && step.reason.empty())
      step.reason =
          "there is no " + input.type + (input.mode == CRS_ALL ? "" : " from an earlier round");
  }
  if (!step.reason.empty()) return close(step);
  const Row context = store_.add(context_of(step));
  std::vector<TaskRecord> earlier = store_.reusable_tasks(context);
  if (step.node->step->has(CRS_STEP_ALWAYS))
    std::erase_if(earlier, [&](const TaskRecord& task) { return !accounted_.contains(task.row); });
  step.backlog.emplace(*step.node, context, std::move(earlier));
  step.state = StepRun::kOpen;
}

Context Plan::context_of(const StepRun& step) const {
  const PluginInfo& plugin = *step.node->plugin->info;
  Context context{
      target_.name,
      step.node->name,
      {{"digest", plugin.digest},
       {"options", options_for(plugin, step.node->step->name, step.node->plugin->options)},
       {"facts", step.facts}},
      step.inputs,
      {{"plugin", plugin.name},
       {"version", plugin.version},
       {"file", plugin.file.string()},
       {"origin", target_.origin.string()},
       {"round", round_}}};
  context.recipe.insert(target_.surroundings.begin(), target_.surroundings.end());
  // A summary also tells of what went wrong, which its inputs alone may not show.
  if (step.node->step->has(CRS_STEP_SUMMARY) || step.node->step->input(CRS_ANY_TYPE))
    for (const size_t place : step.node->upstream)
      if (steps_[place].failed > 0) context.recipe["failed " + steps_[place].node->name] = true;
  return context;
}

void Plan::close(StepRun& step) {
  step.state = step.interrupted ? StepRun::kStopped
               : step.had_task  ? StepRun::kDone
                                : StepRun::kSkipped;
  if (step.state == StepRun::kSkipped && step.reason.empty())
    step.reason = "nothing arrived for it";
  step.backlog.reset();
  step.inputs.clear();
}

bool Plan::reuse(StepRun& step, TaskRecord& task) {
  std::vector<std::string> output_types;
  for (const Row row : task.outputs) {
    const StoredArtifact artifact = store_.artifact(row);
    if (!intact(row, artifact)) {
      store_.forget_task(task.row);
      task = {.context = task.context,
              .batch = task.batch,
              .reason = "its " + artifact.type + " " + artifact.id + " is damaged"};
      return false;
    }
    output_types.push_back(artifact.type);
  }
  for (size_t i = 0; i < task.outputs.size(); ++i) publish(step, task.outputs[i], output_types[i]);
  if (task.state != "done" || (step.node->step->has(CRS_STEP_TIMED) && task.budget < time_))
    return false;
  step.had_task = true;
  account(step, task, true);
  return true;
}

bool Plan::intact(Row row, const StoredArtifact& artifact) {
  if (checked_blobs_.contains(row)) return true;
  if (!store_.blobs().intact(artifact.content)) return false;
  if (!artifact.content.data) checked_blobs_.insert(row);
  return true;
}

void Plan::publish(const StepRun& step, Row artifact, const std::string& type) {
  if (target_.given.contains(type) && types_.at(type).editable) return;
  add(artifact, type, static_cast<uint32_t>(step.place + 1));
}

void Plan::add(Row artifact, const std::string& type, uint32_t maker) {
  const auto [entry, is_new] = standing_.makers.emplace(artifact, maker);
  if (is_new) standing_.live[type].push_back(artifact);
  entry->second = std::max(entry->second, maker);
}

void Plan::account(StepRun& step, const TaskRecord& task, bool reused) {
  if (!accounted_.insert(task.row).second) return;
  ++step.tasks;
  if (reused) ++step.reused;
  if (reused && !task.reason.empty()) step.old_warnings.insert(task.reason);
  step.seconds += task.seconds;
  if (task.metrics != "{}") step.metrics.add(parse_json(task.metrics), false);
}

}  // namespace crs::host
