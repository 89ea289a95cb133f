// The bridge to Python: an ordinary plugin whose types and steps are those of the script that
// CRS_SCRIPT names. The script runs in a process of its own, so any Python from 3.9 on will do.
#include <fmt/format.h>

#include <crs/plugin.hpp>

#include "calls.hpp"
#include "interpreter.hpp"

namespace crs::python {
namespace {

constexpr uint32_t kUsualMemoryMb = 2048;

fs::path script() {
  const char* path = std::getenv("CRS_SCRIPT");
  if (!path) throw Error("it is a bridge. Name a .py file instead");
  return path;
}

/// Kept from task to task, unless one ends it.
std::unique_ptr<Interpreter> running;

json::value start() {
  running = std::make_unique<Interpreter>(script());
  json::value description = running->receive();
  if (!member(description, "error").is_null()) throw Error(text_at(description, "error"));
  return description;
}

json::object reply_to(Calls& calls, const json::value& call) {
  try {
    return {{"value", calls.answer(call)}};
  } catch (const Stopped&) {
    return {{"stopped", true}};
  } catch (const std::exception& error) {
    return {{"error", error.what()}};
  }
}

json::value converse(const Task& task, const char* callback, uint32_t memory_mb) {
  if (!running) start();
  running->send({{"callback", callback},
                 {"step", task.raw()->step},
                 {"target", task.target()},
                 {"origin", task.origin().native()},
                 {"cores", task.cores()},
                 {"jobs", task.jobs()},
                 {"round", task.round()},
                 {"seconds", task.seconds()},
                 {"spent", task.spent()},
                 {"options", options_of(task)}});
  const bool is_summary = task.should_stop();
  int patience = 3;
  const auto watch = [&] {
    // A script need not look for the user's stop: it is ended instead.
    if (!is_summary && task.should_stop() && --patience < 0) throw Stopped{};
    if (running->resident_mb() > memory_mb)
      throw Error(fmt::format("Python used more than the step's {} MB of memory", memory_mb));
  };
  Calls calls(task);
  for (;;) {
    json::value message = running->receive(watch);
    if (member(message, "call").is_null()) return message;
    running->send(reply_to(calls, message));
  }
}

Callback calling(const char* callback, uint32_t memory_mb) {
  return [=](const Task& task) {
    json::value end;
    try {
      end = converse(task, callback, memory_mb ? memory_mb : kUsualMemoryMb);
    } catch (...) {
      running.reset();
      throw;
    }
    if (flag_at(end, "stopped")) throw Stopped{};
    if (member(end, "skipped").is_string()) throw Skipped{text_at(end, "skipped")};
    if (member(end, "error").is_string()) throw Error(text_at(end, "error"));
  };
}

uint32_t count_at(const json::value& value, const char* name) {
  return static_cast<uint32_t>(integer_at(value, name));
}

Step step_from(const json::value& described) {
  Step step{.name = text_at(described, "name"),
            .description = text_at(described, "description"),
            .produces = texts_at(described, "produces"),
            .flags = count_at(described, "flags"),
            .cores = count_at(described, "cores"),
            .max_cores = count_at(described, "max_cores"),
            .memory_mb = count_at(described, "memory_mb"),
            .timeout_seconds = count_at(described, "timeout_seconds")};
  for (const json::value& input : array_at(described, "consumes"))
    step.consumes.push_back({text_at(input, "type"), count_at(input, "mode"),
                             count_at(input, "batch"), flag_at(input, "optional")});
  step.prepare = calling("prepare", step.memory_mb);
  step.run = calling("run", step.memory_mb);
  return step;
}

Plugin plugin_from(const json::value& described) {
  const auto document = [](const json::value& holder, const char* name) {
    return member(holder, name).is_null() ? "" : compact_json(member(holder, name));
  };
  Plugin plugin{.name = text_at(described, "name"),
                .version = text_at(described, "version"),
                .role = text_at(described, "role"),
                .description = text_at(described, "description"),
                .options = document(described, "options"),
                .environment = texts_at(described, "environment")};
  for (const json::value& type : array_at(described, "types"))
    plugin.types.push_back({document(type, "descriptor"), document(type, "schema")});
  for (const json::value& step : array_at(described, "steps"))
    plugin.steps.push_back(step_from(step));
  return plugin;
}

}  // namespace
}  // namespace crs::python

extern "C" const crs_plugin_t* crs_entry(void) {
  try {
    static const auto* const self =
        new crs::detail::Descriptor(crs::python::plugin_from(crs::python::start()));
    return self->get();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return nullptr;
  }
}
