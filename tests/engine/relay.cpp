// Passes small artifacts through three steps, one to a task, for tests/bench/engine. With the
// option `idle`, the first of the three sleeps instead, to keep many workers open.
#include <chrono>
#include <crs/plugin.hpp>
#include <thread>

namespace {

std::string type(int stage) { return "stage" + std::to_string(stage) + "/1"; }

/// Each artifact carries the moment at which it was emitted.
long long microseconds() {
  return std::chrono::duration_cast<std::chrono::microseconds>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

void sleep_for_option(const crs::Task& task, const char* name) {
  if (const double seconds = std::stod(task.option(name)); seconds > 0)
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

void source(const crs::Task& task) {
  for (int i = std::stoi(task.option("count")); i > 0; --i) {
    task.emit(type(0), std::to_string(microseconds()), {{"number", std::to_string(i)}});
    sleep_for_option(task, "pace");
  }
}

crs::Step relay(int stage) {
  return {.name = "relay" + std::to_string(stage),
          .consumes = {crs::each(type(stage - 1))},
          .produces = {type(stage)},
          .run = [stage](const crs::Task& task) {
            const crs::Artifact input = task.input(type(stage - 1));
            const long long waited = microseconds() - std::stoll(std::string(input.read()));
            if (stage == 1) sleep_for_option(task, "idle");
            task.emit(type(stage), std::to_string(microseconds()),
                      {{"number", input.label("number")}, {"waited", std::to_string(waited)}});
          }};
}

crs::Type descriptor(int stage) {
  return {R"({"id": ")" + type(stage) +
          R"(", "description": "A moment.", "media_type": "text/plain"})"};
}

}  // namespace

CRS_PLUGIN(
    {.name = "relay",
     .version = "1.0",
     .options =
         R"({"properties": {"count": {"default": 10}, "pace": {"default": 0}, "idle": {"default": 0}}})",
     .types = {descriptor(0), descriptor(1), descriptor(2), descriptor(3)},
     .steps = {
         {.name = "source", .produces = {type(0)}, .flags = CRS_STEP_BACKGROUND, .run = source},
         relay(1),
         relay(2),
         relay(3)}})
