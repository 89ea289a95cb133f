// crs plugin debug
#include <fmt/format.h>
#include <unistd.h>

#include <crs/toolkit/text.hpp>
#include <cstring>

#include "base/child.hpp"
#include "base/errors.hpp"
#include "base/installation.hpp"
#include "cli/commands.hpp"
#include "cli/show.hpp"
#include "engine/capacity.hpp"
#include "engine/lookups.hpp"
#include "results/last_run.hpp"
#include "ui/terminal.hpp"
#include "worker/environment.hpp"
#include "worker/running_task.hpp"

namespace crs::host {
namespace {

/// Answers from the store, and prints what the task says and emits instead of keeping it.
class Stage final : public Coordinator {
 public:
  Stage(Store& store, const LastRun& last, const Context& context)
      : store_(store), last_(last), context_(context) {}

  void send(const Message& message) override {
    const std::lock_guard lock(mutex_);
    if (message.kind() == "log")
      out_.line(Style::kPlain, "log: " + text_field(message.head, "text"));
    for (const StoredArtifact& artifact : attached(message)) {
      out_.line(Style::kPlain, "emit: " + join(artifact_cells(to_json(artifact)), "  "));
      emitted_.emplace(artifact.id, artifact);
    }
  }

  Message call(Message request) override {
    const std::lock_guard lock(mutex_);
    Message reply;
    if (text_field(request.head, "for") == "description")
      reply.body = compact_json(text_field(request.head, "subject") == "types"
                                    ? json::value(to_json(last_.types))
                                    : run_status());
    else if (const auto own = emitted_.find(text_field(request.head, "id")); own != emitted_.end())
      attach(reply, own->second);
    else
      reply = look_up(store_, context_.inputs, request);
    return reply;
  }

  bool stopping() const override { return false; }

 private:
  json::value run_status() const {
    for (const json::value& target : array_at(last_.run, "targets"))
      if (text_at(target, "target") == context_.target) return target;
    return json::object();
  }

  Store& store_;
  const LastRun& last_;
  const Context& context_;
  const Terminal out_{stdout};
  std::mutex mutex_;
  std::map<std::string, StoredArtifact> emitted_;
};

[[noreturn]] void start_debugger(const Arguments& arguments) {
  const std::string debugger = arguments.text("debugger");
  std::vector<std::string> words;
  for (const std::string_view word : split(trim(debugger), ' ')) words.emplace_back(word);
  if (contains(words[0], "gdb")) words.emplace_back("--args");
  if (contains(words[0], "lldb")) words.emplace_back("--");
  words.insert(words.end(),
               {program_path(), "plugin", "debug", arguments.operands[0], arguments.operands[1]});
  if (arguments.has("plugin")) words.insert(words.end(), {"--plugin", arguments.text("plugin")});
  if (arguments.has("no-sandbox")) words.emplace_back("--no-sandbox");
  execvp(words[0].c_str(), const_cast<char* const*>(detail::list_of(words).data()));
  throw Error(fmt::format("cannot start the debugger {}: {}.", words[0], std::strerror(errno)));
}

void scrub_environment(const std::vector<std::string>& asked_for) {
  const std::vector<std::string> kept = worker_environment(asked_for);
  clearenv();
  for (const std::string& variable : kept) putenv(strdup(variable.c_str()));
}

Message order_for(Store& store, const LastRun& last, const Context& context, const TaskRecord& task,
                  const StepInfo& step) {
  const json::value& settings = member(last.run, "settings");
  Message order{{{"step", step.name},
                 {"target", context.target},
                 {"origin", field(context.details, "origin")},
                 {"round", field(context.details, "round")},
                 {"cores", step.cores},
                 {"jobs", integer_at(settings, "jobs", 1)},
                 {"seconds", step.has(CRS_STEP_TIMED) ? number_at(settings, "time") : 0}}};
  for (const Row row : task.batch) attach(order, store.artifact(row));
  return order;
}

}  // namespace

int debug_command(const Arguments& arguments) {
  if (arguments.has("debugger")) start_debugger(arguments);
  Store store(arguments.operands[0], Store::kRead);
  const LastRun last = LastRun::load(store);
  const TaskRecord task = find_task(store, arguments.operands[1]);
  const Context context = store.context(task.context);
  const fs::path file = arguments.text("plugin", text_field(context.details, "file"));
  const Terminal out(stdout);
  out.line(Style::kBold,
           fmt::format("Task t{} of {}, with {}", task.row, context.step, file.string()));

  const Workbench bench({.plugin_file = file,
                         .options = object_at(json::value(context.recipe), "options"),
                         .types = to_json(last.types),
                         .store = store.folder(),
                         .isolated = !arguments.has("no-sandbox"),
                         .mounts = texts_at(member(last.run, "settings"), "mounts")});
  scrub_environment(bench.plugin.environment);
  const StepInfo& step = bench.plugin.step(context.step.substr(context.step.find('.') + 1));
  Stage stage(store, last, context);
  const Message done = RunningTask(bench, stage, order_for(store, last, context, task, step)).run();
  const bool ok = field(done.head, "status") == CRS_OK;
  out.line(ok ? Style::kGood : Style::kBad,
           ok ? "The task succeeded. Its outputs were not kept."
              : "The task failed: " + text_field(done.head, "reason"));
  return ok ? kExitDone : kExitPartial;
}

}  // namespace crs::host
