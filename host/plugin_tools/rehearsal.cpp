#include "plugin_tools/rehearsal.hpp"

#include <fmt/format.h>

#include <csignal>

#include "base/child.hpp"
#include "base/clock.hpp"
#include "base/installation.hpp"
#include "base/limits.hpp"
#include "base/words.hpp"
#include "registry/options.hpp"
#include "worker/workbench.hpp"

namespace crs::host {
namespace {

constexpr const char* kTarget = "sample";
constexpr double kHeadStartSeconds = 0.2;
/// plugin.h allows half a second. The rest is for a busy machine.
constexpr double kStopSeconds = 2;

/// A guess at the simplest document that a schema takes.
json::value simplest_for(const json::value& schema) {
  for (const char* list : {"examples", "enum"})
    if (!array_at(schema, list).empty()) return array_at(schema, list)[0];
  const std::string type = text_at(schema, "type");
  if (type == "array") return json::array();
  if (type == "string") return "sample";
  if (type == "boolean") return false;
  if (type == "integer" || type == "number") return integer_at(schema, "minimum");
  json::object members;
  for (const std::string& name : texts_at(schema, "required"))
    members[name] = simplest_for(member(member(schema, "properties"), name));
  return members;
}

/// The least that is valid for a type. Nothing when we cannot tell what that is.
std::optional<Content> sample_of(const TypeInfo& type, const Blobs& blobs, const fs::path& folder) {
  if (type.whole_folders) return blobs.put_path(folder);
  if (!type.is_json()) return blobs.put("sample\n");
  Content content = blobs.put(compact_json(simplest_for(type.schema)));
  try {
    type.check(content, blobs);
  } catch (const Error&) {
    return std::nullopt;
  }
  return content;
}

/// A worker, and as much of a coordinator as one task needs.
class Rehearsal {
 public:
  Rehearsal(const StepInfo& step, const Types& types)
      : step_(step),
        types_(types),
        worker_({.argv = {program_path(), "worker"},
                 .environment = own_environment(),
                 .descriptors = {orders_.read_end.get(), answers_.write_end.get()}}) {
    orders_.read_end = {};
    answers_.write_end = {};
    for (const char* part : {"blobs", "tmp"}) fs::create_directory(folder_ / part);
    write_file(folder_ / kTarget / "sample.c", "int main(void) { return 0; }\n");
  }

  CheckResult run(const PluginInfo& plugin) {
    if (const auto missing = make_inputs())
      return {CheckResult::kNotChecked,
              fmt::format("no sample of {} can be made up. Its plugin must be on CRS_PLUGIN_PATH, "
                          "and its schema needs `examples`.",
                          *missing)};
    send(setup(plugin).to_message());
    if (step_.prepares) {
      send(order(true));
      const auto done = wait_until_done(limits::kPrepareSeconds);
      if (!done) return {CheckResult::kFailed, "prepare did not return. It must be quick."};
      if (status_of(*done) != CRS_OK) return gave_up("prepare", *done);
    }
    send(order(false));
    if (const auto done = wait_until_done(kHeadStartSeconds)) return judge(*done);
    send({{{"is", "stop"}}});
    if (const auto done = wait_until_done(kStopSeconds)) return judge(*done);
    return {CheckResult::kFailed,
            fmt::format("it still ran {} s after the run was stopped. Call should_stop in every "
                        "loop, and return CRS_STOPPED.",
                        kStopSeconds)};
  }

 private:
  static int status_of(const Message& done) {
    return static_cast<int>(number_field(done.head, "status"));
  }

  static CheckResult gave_up(const char* callback, const Message& done) {
    const std::string reason = text_field(done.head, "reason");
    if (reason.empty())
      return {CheckResult::kFailed,
              fmt::format("{} gave up without a reason. Call explain first.", callback)};
    // The host's own complaints speak of the plugin; a step's reasons speak of its work.
    if (reason.starts_with("it emitted ") || reason.starts_with("the plugin "))
      return {CheckResult::kFailed, reason};
    return {CheckResult::kNotChecked,
            fmt::format("{} gave up on made-up inputs: {}", callback, reason)};
  }

  static CheckResult judge(const Message& done) {
    const int status = status_of(done);
    if (status == CRS_OK) return {CheckResult::kPassed, "finished promptly on made-up inputs"};
    if (status == CRS_STOPPED) return {CheckResult::kPassed, "stopped when asked"};
    if (status == CRS_FAILED) return gave_up("run", done);
    return {CheckResult::kFailed,
            fmt::format("run returned {}, not CRS_OK, CRS_FAILED or CRS_STOPPED", status)};
  }

  /// One artifact for each input that a task is sure to have. Returns a type that has no sample.
  std::optional<std::string> make_inputs() {
    for (const InputInfo& input : step_.consumes) {
      if (input.mode == CRS_EACH ? !batch_type_.empty() : input.optional) continue;
      const auto type = input.is_any() ? types_.begin() : types_.find(input.type);
      if (type == types_.end()) return input.type;
      const auto content = sample_of(type->second, Blobs(folder_.path()), folder_ / kTarget);
      if (!content) return input.type;
      inputs_.emplace(input.type, make_artifact(kTarget, type->first, *content, {}));
      if (input.mode == CRS_EACH) batch_type_ = input.type;
    }
    return std::nullopt;
  }

  WorkbenchSettings setup(const PluginInfo& plugin) const {
    WorkbenchSettings settings;
    settings.plugin_file = plugin.file;
    settings.options = complete_options(plugin, {});
    for (const auto& [id, type] : types_)
      if (step_.makes(id)) settings.types.push_back(type.to_json());
    settings.store = folder_.path();
    settings.scratch = folder_ / "tmp";
    return settings;
  }

  Message order(bool prepare) const {
    Message message{{{"is", "task"},
                     {"step", step_.name},
                     {"prepare", prepare},
                     {"target", kTarget},
                     {"origin", (folder_ / kTarget).string()},
                     {"cores", step_.cores},
                     {"jobs", step_.cores},
                     {"round", 1},
                     {"seconds", step_.has(CRS_STEP_TIMED) ? 60 : 0}}};
    if (!prepare && !batch_type_.empty()) attach(message, inputs_.at(batch_type_));
    return message;
  }

  void send(const Message& message) { write_all(orders_.write_end.get(), encode(message)); }

  void answer(const Message& call) {
    Message reply{{{"is", "reply"}, {"call", field(call.head, "call")}}};
    for (const auto& [type, artifact] : inputs_)
      if (type == text_field(call.head, "type") || artifact.id == text_field(call.head, "id"))
        attach(reply, artifact);
    if (text_field(call.head, "for") != "inputs" && !reply.head.contains("artifacts"))
      reply.head["error"] = "only a real run can answer this";
    send(reply);
  }

  /// Throws Error when the worker dies. Loading the plugin does not count against `seconds`.
  std::optional<Message> wait_until_done(double seconds) {
    double deadline = now() + seconds + (is_ready_ ? 0 : limits::kLoadSeconds);
    while (now() < deadline && wait_readable(answers_.read_end.get(), deadline - now())) {
      receive();
      while (auto message = decoder_.next()) {
        if (message->kind() == "done") return message;
        if (message->kind() == "call") answer(*message);
        if (message->kind() != "ready") continue;
        is_ready_ = true;
        deadline = now() + seconds;
      }
    }
    return std::nullopt;
  }

  void receive() {
    char block[1 << 16];
    const ssize_t count = read(answers_.read_end.get(), block, sizeof block);
    if (count > 0) return decoder_.feed({block, static_cast<size_t>(count)});
    worker_.kill();
    throw Error(fmt::format("its worker {} on made-up inputs", ending_text(worker_.wait())));
  }

  const StepInfo& step_;
  const Types& types_;
  const TemporaryFolder folder_{fs::temp_directory_path()};
  Pipe orders_;
  Pipe answers_;
  const Child worker_;
  Decoder decoder_;
  bool is_ready_ = false;
  std::map<std::string, StoredArtifact> inputs_;
  std::string batch_type_;
};

}  // namespace

CheckResult rehearse_stop(const PluginInfo& plugin, const StepInfo& step, const Types& types) {
  if (step.has(CRS_STEP_ALWAYS))
    return {CheckResult::kNotChecked, "it acts on the outside world, so it is not run here"};
  for (const std::string& type : step.produces)
    if (!types.contains(type))
      return {CheckResult::kNotChecked, fmt::format("{} is not registered", type)};
  try {
    complete_options(plugin, {});
  } catch (const Error& error) {
    return {CheckResult::kNotChecked, fmt::format("it needs options: {}", error.what())};
  }
  std::signal(SIGPIPE, SIG_IGN);  // The worker may die at any time.
  try {
    return Rehearsal(step, types).run(plugin);
  } catch (const Error& error) {
    return {CheckResult::kFailed, error.what()};
  }
}

}  // namespace crs::host
