// One call of a plugin's step, and the host's side of everything that it may ask for.
#pragma once

#include <deque>

#include "services/sandbox/sandbox.hpp"
#include "worker/coordinator.hpp"
#include "worker/held_artifact.hpp"
#include "worker/workbench.hpp"

namespace crs::host {

/// The members named as in crs_host_t do what plugin.h says, and throw on failure.
class RunningTask {
 public:
  /// `order` is a "task" message.
  RunningTask(const Workbench& bench, Coordinator& coordinator, const Message& order);

  /// Calls the plugin and returns the "done" message.
  Message run();

  /// The metrics, if they changed since the last call; otherwise null.
  json::value changed_metrics();
  unsigned memory_limit_mb() const;

  const std::vector<const crs_artifact_t*>& inputs(const std::string& type);
  const crs_artifact_t* find(const std::string& id);
  const char* read(const HeldArtifact& artifact);
  const char* path(const HeldArtifact& artifact);
  const char* emit(const crs_output_t& output);
  const char* option(const char* name);
  const char* folder(uint32_t kind);
  void declare_fact(const char* name, const char* value);
  const char* describe(const char* subject);
  void log(uint32_t level, const char* text);
  void progress(const char* metric, double value, uint32_t kind);
  bool should_stop() const { return coordinator_.stopping(); }
  void explain(const char* reason);

  bool isolated() const { return bench_.settings.isolated; }
  Sandbox& sandbox();
  const char* model_name();
  const char* complete(const char* request);
  const char* ask(const char* question);

 private:
  int32_t call_plugin();
  bool disk_is_full();
  Message ending(int32_t status);
  StoredArtifact validated(const crs_output_t& output) const;
  std::vector<const crs_artifact_t*> hold(const Message& message);
  std::vector<const crs_artifact_t*> fetch_inputs(const std::string& type);
  /// Keeps a string for as long as the task runs.
  const char* keep(std::string text);

  const Workbench& bench_;
  Coordinator& coordinator_;
  const StepInfo& step_;
  const bool preparing_;
  const std::string target_;
  const std::string origin_;
  const std::string model_;
  crs_task_t raw_{};

  std::recursive_mutex mutex_;
  std::deque<HeldArtifact> held_;
  std::deque<std::string> strings_;
  std::vector<const crs_artifact_t*> batch_;
  std::map<std::string, std::vector<const crs_artifact_t*>> inputs_;
  std::map<std::string, const crs_artifact_t*> found_;
  json::object own_options_;
  std::string options_text_;
  std::map<std::string, const char*> options_;
  std::map<uint32_t, const char*> folders_;
  Pairs facts_;
  json::object metrics_;
  bool metrics_changed_ = false;
  std::string reason_;
  std::string violation_;  ///< Fails the task whatever the plugin returns.
  std::optional<TemporaryFolder> workspace_;
  std::optional<Sandbox> sandbox_;
};

/// The table that plugins call. Its functions find their RunningTask through crs_task_t.
const crs_host_t& host_table();

}  // namespace crs::host
