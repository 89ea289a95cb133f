#include "calls.hpp"

#include <crs/toolkit/base64.hpp>

namespace crs::python {
namespace {

Pairs pairs_at(const json::value& call, const char* name) {
  return json::value_to<Pairs>(json::value(object_at(call, name)));
}

std::string bytes_of(const json::value& call) {
  return from_base64(text_at(call, "data")).value_or("");
}

json::value text_or_null(const char* text) { return text ? json::value(text) : json::value(); }

json::object to_json(const Artifact& artifact) {
  return {{"id", artifact.id()},
          {"type", artifact.type()},
          {"digest", artifact.digest()},
          {"size", artifact.size()},
          {"is_folder", artifact.is_folder()},
          {"labels", json::value_from(artifact.labels())},
          {"references", json::value_from(artifact.references())}};
}

Command command_of(const json::value& call) {
  const auto count = [&](const char* name) {
    return static_cast<uint32_t>(integer_at(call, name));
  };
  Command command{.argv = texts_at(call, "argv"),
                  .environment = pairs_at(call, "environment"),
                  .folder = text_at(call, "folder"),
                  .seconds = number_at(call, "seconds"),
                  .memory_mb = count("memory_mb"),
                  .processes = count("processes"),
                  .disk_mb = count("disk_mb"),
                  .output_mb = count("output_mb"),
                  .keep_input = flag_at(call, "keep_input")};
  for (const json::value& mount : array_at(call, "mounts"))
    command.mounts.push_back(
        {text_at(mount, "outside"), text_at(mount, "inside"), flag_at(mount, "writable")});
  return command;
}

}  // namespace

json::value Calls::answer(const json::value& call) {
  const std::string name = text_at(call, "call");
  return name.starts_with("process.")   ? answer_process(name, call)
         : name.starts_with("service.") ? answer_service(name, call)
                                        : answer_task(name, call);
}

json::value Calls::answer_task(const std::string& name, const json::value& call) const {
  const std::string text = text_at(call, "text");
  const auto number = static_cast<uint32_t>(integer_at(call, "kind"));
  if (name == "inputs") {
    json::array all;
    for (const Artifact& artifact : task_.inputs(text)) all.push_back(to_json(artifact));
    return all;
  }
  if (name == "emit") {
    const Pairs labels = pairs_at(call, "labels"), references = pairs_at(call, "references");
    const std::string path = text_at(call, "path");
    return json::string(path.empty() ? task_.emit(text, bytes_of(call), labels, references)
                                     : task_.emit_path(text, path, labels, references));
  }
  if (name == "find") return to_json(task_.find(text));
  if (name == "path") return json::string(task_.find(text).path().native());
  if (name == "folder") return task_.checked(task_.host()->folder(task_.raw(), number));
  if (name == "describe") return parse_json(task_.describe(text));
  if (name == "should_stop") return task_.should_stop();
  if (name == "fact") task_.declare_fact(text, text_at(call, "value"));
  if (name == "log") task_.host()->log(task_.raw(), number, text.c_str());
  if (name == "progress") task_.progress(text.c_str(), number_at(call, "value"), number);
  return nullptr;
}

json::value Calls::answer_service(const std::string& name, const json::value& call) const {
  const std::string text = text_at(call, "text");
  const crs_task_t* raw = task_.raw();
  if (name == "service.isolated") return task_.service<crs_sandbox_t>(CRS_SANDBOX).isolated;
  if (name == "service.ask")
    return text_or_null(task_.service<crs_user_t>(CRS_USER).ask(raw, text.c_str()));
  if (name == "service.model") return text_or_null(task_.service<crs_model_t>(CRS_MODEL).name(raw));
  if (name == "service.complete")
    return parse_json(
        task_.checked(task_.service<crs_model_t>(CRS_MODEL).complete(raw, text.c_str())));
  return task_.checked(task_.service<crs_schema_t>(CRS_SCHEMA)
                           .validate(raw, text_at(call, "schema").c_str(), text.c_str()));
}

json::value Calls::answer_process(const std::string& name, const json::value& call) {
  if (name == "process.start") {
    processes_.push_back(std::make_unique<Process>(task_, command_of(call)));
    return processes_.size() - 1;
  }
  std::unique_ptr<Process>& process = processes_.at(integer_at(call, "process"));
  if (!process) throw Error("the process has been released");
  if (name == "process.write") return process->write(bytes_of(call));
  if (name == "process.close") process->close_input();
  if (name == "process.release") process.reset();
  if (name != "process.poll") return nullptr;
  process->poll(number_at(call, "seconds"));
  Outcome& outcome = process->outcome();
  return {{"state", outcome.state},
          {"code", outcome.code},
          {"reason", outcome.reason},
          {"out", to_base64(std::exchange(outcome.out, {}))},
          {"err", to_base64(std::exchange(outcome.err, {}))}};
}

}  // namespace crs::python
