// The C functions behind crs_host_t and the services' tables. No exception leaves them.
#include <crs/toolkit/text.hpp>

#include "base/installation.hpp"
#include "worker/running_task.hpp"

namespace crs::host {
namespace {

thread_local std::string last_error;

/// Gives NULL, false or nothing when `work` throws.
template <class Work>
auto guarded(const crs_task_t* task, const Work& work) noexcept {
  using Result = decltype(work(std::declval<RunningTask&>()));
  try {
    return work(*static_cast<RunningTask*>(task->host_data));
  } catch (const std::exception& error) {
    last_error = error.what();
  }
  return Result();
}

template <class T>
T* given(T* pointer) {
  if (!pointer) throw Error("an argument is NULL");
  return pointer;
}

const HeldArtifact& held(const crs_artifact_t* artifact) {
  return *static_cast<const HeldArtifact*>(given(artifact));
}

const crs_artifact_t* const* inputs(const crs_task_t* task, const char* type, size_t* count) {
  if (count) *count = 0;
  return guarded(task, [&](RunningTask& self) {
    const auto& list = self.inputs(given(type));
    if (count) *count = list.size() - 1;
    return list.data();
  });
}

const crs_artifact_t* find(const crs_task_t* task, const char* id) {
  return guarded(task, [&](RunningTask& self) { return self.find(given(id)); });
}

const char* read(const crs_task_t* task, const crs_artifact_t* artifact) {
  return guarded(task, [&](RunningTask& self) { return self.read(held(artifact)); });
}

const char* path(const crs_task_t* task, const crs_artifact_t* artifact) {
  return guarded(task, [&](RunningTask& self) { return self.path(held(artifact)); });
}

const char* emit(const crs_task_t* task, const crs_output_t* output) {
  return guarded(task, [&](RunningTask& self) { return self.emit(*given(output)); });
}

const char* option(const crs_task_t* task, const char* name) {
  return guarded(task, [&](RunningTask& self) { return self.option(given(name)); });
}

const char* folder(const crs_task_t* task, uint32_t kind) {
  return guarded(task, [&](RunningTask& self) { return self.folder(kind); });
}

bool declare_fact(const crs_task_t* task, const char* name, const char* value) {
  return guarded(task, [&](RunningTask& self) {
    self.declare_fact(given(name), given(value));
    return true;
  });
}

const char* describe(const crs_task_t* task, const char* subject) {
  return guarded(task, [&](RunningTask& self) { return self.describe(given(subject)); });
}

void log(const crs_task_t* task, uint32_t level, const char* text) {
  guarded(task, [&](RunningTask& self) { self.log(level, given(text)); });
}

void progress(const crs_task_t* task, const char* metric, double value, uint32_t kind) {
  guarded(task, [&](RunningTask& self) { self.progress(given(metric), value, kind); });
}

bool should_stop(const crs_task_t* task) {
  return guarded(task, [&](RunningTask& self) { return self.should_stop(); });
}

void explain(const crs_task_t* task, const char* reason) {
  guarded(task, [&](RunningTask& self) { self.explain(given(reason)); });
}

const char* get_last_error(const crs_task_t*) { return last_error.c_str(); }

crs_process_t* start(const crs_task_t* task, const crs_command_t* command) {
  return guarded(task,
                 [&](RunningTask& self) { return self.sandbox().start(widened(*given(command))); });
}

const char* model_name(const crs_task_t* task) {
  return guarded(task, [&](RunningTask& self) { return self.model_name(); });
}

const char* complete(const crs_task_t* task, const char* request) {
  return guarded(task, [&](RunningTask& self) { return self.complete(given(request)); });
}

bool validate(const crs_task_t* task, const char* schema, const char* document) {
  return guarded(task, [&](RunningTask&) {
    const auto problems =
        Schema(parse_json(given(schema), "the schema")).problems(parse_json(given(document), "it"));
    if (!problems.empty()) throw Error(join(problems, "; "));
    return true;
  });
}

const char* ask(const crs_task_t* task, const char* question) {
  return guarded(task, [&](RunningTask& self) { return self.ask(given(question)); });
}

constexpr crs_sandbox_t sandbox_table(bool isolated) {
  return {sizeof(crs_sandbox_t), isolated, start, Sandbox::write, Sandbox::poll, Sandbox::release};
}

const void* service(const crs_task_t* task, const char* name) {
  static constexpr crs_sandbox_t kIsolated = sandbox_table(true);
  static constexpr crs_sandbox_t kOpen = sandbox_table(false);
  static constexpr crs_model_t kModel{sizeof(crs_model_t), model_name, complete};
  static constexpr crs_schema_t kSchema{sizeof(crs_schema_t), validate};
  static constexpr crs_user_t kUser{sizeof(crs_user_t), ask};
  return guarded(task, [&](RunningTask& self) -> const void* {
    const std::string wanted = given(name);
    if (wanted == CRS_SANDBOX) return self.isolated() ? &kIsolated : &kOpen;
    if (wanted == CRS_MODEL) return &kModel;
    if (wanted == CRS_SCHEMA) return &kSchema;
    if (wanted == CRS_USER) return &kUser;
    throw Error("this crs has no service " + wanted);
  });
}

}  // namespace

const crs_host_t& host_table() {
  static const crs_host_t table{.size = sizeof(crs_host_t),
                                .abi_major = CRS_ABI_MAJOR,
                                .abi_minor = CRS_ABI_MINOR,
                                .version = version(),
                                .inputs = inputs,
                                .find = find,
                                .read = read,
                                .path = path,
                                .emit = emit,
                                .option = option,
                                .folder = folder,
                                .declare_fact = declare_fact,
                                .describe = describe,
                                .service = service,
                                .log = log,
                                .progress = progress,
                                .should_stop = should_stop,
                                .explain = explain,
                                .last_error = get_last_error};
  return table;
}

}  // namespace crs::host
