#include "worker/running_task.hpp"

#include <fmt/format.h>

#include <cmath>
#include <crs/toolkit/text.hpp>
#include <cstring>

#include "base/installation.hpp"
#include "base/limits.hpp"
#include "registry/options.hpp"

namespace crs::host {
namespace {

constexpr size_t kMostText = 16 << 10;
constexpr size_t kMostMetrics = 32;

Pairs pairs_of(const crs_pair_t* const* list) {
  Pairs pairs;
  for (; list && *list; ++list) {
    const crs_pair_t pair = widened(**list);
    if (!pair.name || !pair.value)
      throw Error("a label or reference lacks its size, name or value");
    pairs[pair.name] = pair.value;
  }
  return pairs;
}

}  // namespace

RunningTask::RunningTask(const Workbench& bench, Coordinator& coordinator, const Message& order)
    : bench_(bench),
      coordinator_(coordinator),
      step_(bench.plugin.step(text_field(order.head, "step"))),
      preparing_(flag_field(order.head, "prepare")),
      target_(text_field(order.head, "target")),
      origin_(text_field(order.head, "origin")),
      model_(text_field(order.head, "model")) {
  raw_.size = sizeof raw_;
  raw_.cores = static_cast<uint32_t>(number_field(order.head, "cores"));
  raw_.jobs = static_cast<uint32_t>(number_field(order.head, "jobs"));
  raw_.round = static_cast<uint32_t>(number_field(order.head, "round"));
  raw_.seconds = number_field(order.head, "seconds");
  raw_.spent = number_field(order.head, "spent");
  raw_.step = step_.name.c_str();
  raw_.target = target_.c_str();
  raw_.origin = origin_.c_str();
  own_options_ = options_for(bench.plugin, step_.name, bench.settings.options);
  options_text_ = compact_json(own_options_);
  raw_.options = options_text_.c_str();
  raw_.host_data = this;
  batch_ = hold(order);
}

Message RunningTask::run() {
  Message done = ending(call_plugin());
  sandbox_.reset();
  workspace_.reset();
  return done;
}

int32_t RunningTask::call_plugin() {
  const crs_step_t& theirs = bench_.library.step(step_.name);
  try {
    return (preparing_ ? theirs.prepare : theirs.run)(&theirs, &host_table(), &raw_);
  } catch (const std::exception& error) {
    reason_ = fmt::format("the plugin threw an exception: {}", error.what());
  } catch (...) {
    reason_ = "the plugin threw an exception";
  }
  return CRS_FAILED;
}

/// A program that ran out of space may have failed quietly, so such a result cannot be trusted.
bool RunningTask::disk_is_full() {
  if (contains(violation_ + reason_, std::strerror(ENOSPC))) return true;
  std::error_code ignored;
  return workspace_ && fs::space(workspace_->path(), ignored).available < limits::kMiB;
}

Message RunningTask::ending(int32_t status) {
  const std::lock_guard lock(mutex_);
  Message done{{{"is", "done"}, {"status", status}, {"reason", reason_}}};
  if (!violation_.empty()) {
    done.head["status"] = CRS_FAILED;
    done.head["reason"] = violation_;
  }
  if (disk_is_full()) done.head["disk_full"] = true;
  if (!metrics_.empty()) done.head["metrics"] = metrics_;
  if (preparing_) done.head["facts"] = to_json(facts_);
  return done;
}

json::value RunningTask::changed_metrics() {
  const std::lock_guard lock(mutex_);
  return std::exchange(metrics_changed_, false) ? json::value(metrics_) : json::value();
}

unsigned RunningTask::memory_limit_mb() const {
  return step_.memory_mb ? step_.memory_mb : limits::kWorkerMemoryMb;
}

std::vector<const crs_artifact_t*> RunningTask::hold(const Message& message) {
  const std::lock_guard lock(mutex_);
  std::vector<const crs_artifact_t*> list;
  for (StoredArtifact& artifact : attached(message))
    list.push_back(&held_.emplace_back(std::move(artifact)));
  return list;
}

const char* RunningTask::keep(std::string text) {
  const std::lock_guard lock(mutex_);
  return strings_.emplace_back(std::move(text)).c_str();
}

const std::vector<const crs_artifact_t*>& RunningTask::inputs(const std::string& type) {
  const std::lock_guard lock(mutex_);
  if (const auto known = inputs_.find(type); known != inputs_.end()) return known->second;
  const InputInfo* declared = step_.input(type) ? step_.input(type) : step_.input(CRS_ANY_TYPE);
  if (!declared) throw Error(fmt::format("step '{}' does not consume {}", step_.name, type));
  std::vector<const crs_artifact_t*> list;
  if (declared->mode != CRS_EACH && !preparing_)
    list = fetch_inputs(type);
  else if (!batch_.empty() &&
           (type == batch_[0]->type || (type == CRS_ANY_TYPE && !step_.input(batch_[0]->type))))
    list = batch_;
  list.push_back(nullptr);
  return inputs_[type] = std::move(list);
}

std::vector<const crs_artifact_t*> RunningTask::fetch_inputs(const std::string& type) {
  std::vector<const crs_artifact_t*> list;
  for (bool more = true; more;) {
    const Message page =
        coordinator_.call({{{"for", "inputs"}, {"type", type}, {"from", list.size()}}});
    for (const crs_artifact_t* artifact : hold(page)) list.push_back(artifact);
    more = flag_field(page.head, "more");
  }
  return list;
}

const crs_artifact_t* RunningTask::find(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const crs_artifact_t*& artifact = found_[id];
  if (!artifact) artifact = hold(coordinator_.call({{{"for", "artifact"}, {"id", id}}})).at(0);
  return artifact;
}

const char* RunningTask::read(const HeldArtifact& artifact) {
  const Content& content = artifact.stored.content;
  if (content.is_folder)
    throw Error(fmt::format("{} {} is a folder: use its path", artifact.type, artifact.id));
  if (content.data) return content.data->c_str();
  const std::lock_guard lock(artifact.mutex);
  if (artifact.fetched) return artifact.fetched->c_str();
  if (content.bytes > Blobs::kSmall)
    artifact.fetched = bench_.blobs.read(content);
  else
    artifact.fetched = coordinator_.call({{{"for", "artifact"}, {"id", artifact.id}}}).body;
  artifact.fetched->resize(content.bytes);  // The plugin was promised this many.
  return artifact.fetched->c_str();
}

const char* RunningTask::path(const HeldArtifact& artifact) {
  const Content& content = artifact.stored.content;
  const char* small = content.is_folder || content.bytes > Blobs::kSmall ? nullptr : read(artifact);
  const fs::path file =
      small ? fs::path(folder(CRS_FOLDER_SCRATCH)).parent_path() / "inputs" / artifact.id
            : bench_.blobs.path(content);
  const std::lock_guard lock(mutex_);
  if (!artifact.path.empty()) return artifact.path.c_str();
  if (small && !fs::exists(file)) write_file(file, {small, content.bytes});
  artifact.path = file;
  return artifact.path.c_str();
}

StoredArtifact RunningTask::validated(const crs_output_t& output) const {
  const std::string type = output.type ? output.type : "";
  if (!step_.makes(type))
    throw Error(fmt::format("it emitted the type '{}', which the step does not declare", type));
  try {
    if (!output.path && !output.data && output.bytes != 0)
      throw Error("it has neither data nor a path");
    Content content = output.path
                          ? bench_.blobs.put_path(output.path)
                          : bench_.blobs.put({static_cast<const char*>(output.data), output.bytes});
    bench_.types.at(type).check(content, bench_.blobs);
    return make_artifact(target_, type, std::move(content), pairs_of(output.labels),
                         pairs_of(output.references));
  } catch (const std::exception& error) {
    throw Error(fmt::format("it emitted an invalid {}: {}", type, error.what()));
  }
}

const char* RunningTask::emit(const crs_output_t& output) {
  if (preparing_) throw Error("a step cannot emit during prepare");
  try {
    const StoredArtifact artifact = validated(widened(output));
    Message message{{{"is", "emit"}}};
    attach(message, artifact);
    coordinator_.send(message);
    return keep(artifact.id);
  } catch (const std::exception& error) {
    const std::lock_guard lock(mutex_);
    if (violation_.empty()) violation_ = head(error.what(), kMostText);
    throw;
  }
}

const char* RunningTask::option(const char* name) {
  const json::value& value = field(own_options_, name);
  if (value.is_null()) return nullptr;
  const std::lock_guard lock(mutex_);
  const char*& text = options_[name];
  if (!text) text = value.is_string() ? value.get_string().c_str() : keep(compact_json(value));
  return text;
}

const char* RunningTask::folder(uint32_t kind) {
  const std::lock_guard lock(mutex_);
  const char*& known = folders_[kind];
  if (known) return known;
  if (kind == CRS_FOLDER_DATA) return known = keep(data_folder());
  if (kind > CRS_FOLDER_DATA) throw Error(fmt::format("there is no folder of kind {}", kind));
  const fs::path& parent = bench_.settings.scratch;
  if (kind == CRS_FOLDER_SCRATCH)
    workspace_.emplace(parent.empty() ? fs::temp_directory_path() : parent);
  const fs::path path = kind == CRS_FOLDER_SCRATCH
                            ? *workspace_ / "scratch"
                            : bench_.settings.store / "cache" / bench_.plugin.name / target_;
  fs::create_directories(path);
  return known = keep(path);
}

void RunningTask::declare_fact(const char* name, const char* value) {
  if (!preparing_) throw Error("facts can be declared only during prepare");
  const std::lock_guard lock(mutex_);
  const std::string_view text = value;
  facts_[name] = text.size() <= 1024 ? std::string(text) : "sha256:" + sha256(text);
}

const char* RunningTask::describe(const char* subject) {
  return keep(coordinator_.call({{{"for", "description"}, {"subject", subject}}}).body);
}

void RunningTask::log(uint32_t level, const char* text) {
  coordinator_.send({{{"is", "log"}, {"level", level}, {"text", head(text, kMostText)}}});
}

void RunningTask::progress(const char* metric, double value, uint32_t kind) {
  const std::lock_guard lock(mutex_);
  if (!std::isfinite(value) || (metrics_.size() >= kMostMetrics && !metrics_.contains(metric)))
    return;
  metrics_[metric] = json::array{value, kind};
  metrics_changed_ = true;
}

void RunningTask::explain(const char* reason) {
  const std::lock_guard lock(mutex_);
  reason_ = head(reason, kMostText);
}

Sandbox& RunningTask::sandbox() {
  const std::lock_guard lock(mutex_);
  if (sandbox_) return *sandbox_;
  SandboxSettings settings;
  settings.isolated = isolated();
  settings.background = step_.has(CRS_STEP_BACKGROUND);
  settings.mounts.assign(bench_.settings.mounts.begin(), bench_.settings.mounts.end());
  settings.should_stop = [this] { return should_stop(); };
  settings.warn = [this](const std::string& text) { log(CRS_LOG_WARNING, text.c_str()); };
  return sandbox_.emplace(std::move(settings));
}

const char* RunningTask::model_name() {
  if (model_.empty()) return nullptr;
  if (preparing_) declare_fact("model", model_.c_str());
  return model_.c_str();
}

const char* RunningTask::complete(const char* request) {
  return keep(coordinator_.call({{{"for", "model"}}, request}).body);
}

const char* RunningTask::ask(const char* question) {
  return keep(coordinator_.call({{{"for", "user"}}, head(question, kMostText)}).body);
}

}  // namespace crs::host
