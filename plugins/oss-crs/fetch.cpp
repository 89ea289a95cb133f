#include <fmt/format.h>

#include <chrono>
#include <crs/toolkit/text.hpp>
#include <set>
#include <thread>

#include "exchange.hpp"
#include "steps.hpp"

namespace crs::oss {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr size_t kMostBytes = size_t{64} << 20;

class Inbox {
 public:
  Inbox(const Task& task, const std::string& channel, std::string type)
      : task_(task),
        name_(folder_of(channel)),
        type_(std::move(type)),
        folder_(fs::path(variable("OSS_CRS_FETCH_DIR")) / name_),
        is_wanted_(is_open(task, "fetch", channel)),
        // When triage passes on a peer's pov, that pov is in both folders and is still an input.
        skips_own_(channel != "pov" || task.option("povs") != "bugs") {}

  void take_new() {
    if (!is_wanted_ || !fs::is_directory(folder_)) return;
    for (const std::string& file : files_below(folder_)) {
      task_.throw_if_stopped();
      if (contains("/" + file, "/.") || !seen_.insert(file).second) continue;
      if (!skips_own_ || !fs::exists(submit_folder() / name_ / file)) take(file);
    }
  }

 private:
  void take(const std::string& file) {
    Pairs labels{{"source", valid_utf8(name_ + "/" + file)}, {kFetchedLabel, "true"}};
    const std::string harness = variable("OSS_CRS_TARGET_HARNESS");
    if (!harness.empty() && (type_ == "pov/1" || type_ == "seed/1")) labels["harness"] = harness;
    const auto bytes = read_inside(folder_, file, kMostBytes);
    if (!bytes) {
      labels["error"] = fmt::format("it cannot be read, or is over {} MiB", kMostBytes >> 20);
      task_.warn(labels["source"] + ": " + labels["error"]);
    }
    task_.emit(type_, bytes.value_or(""), labels);
    task_.progress(name_.c_str(), ++taken_);
  }

  const Task& task_;
  std::string name_;
  std::string type_;
  fs::path folder_;
  bool is_wanted_;
  bool skips_own_;
  std::set<std::string> seen_;
  size_t taken_ = 0;
};

void require_fetch_folder(const Task&) {
  const std::string folder = variable("OSS_CRS_FETCH_DIR");
  if (folder.empty()) throw Skipped{"OSS_CRS_FETCH_DIR is not set"};
  if (!fs::path(folder).is_absolute())
    throw Error("OSS_CRS_FETCH_DIR must hold an absolute path, and holds " + folder);
}

void prepare_watch(const Task& task) {
  require_fetch_folder(task);
  if (!is_open(task, "fetch", "pov")) throw Skipped{"the option fetch leaves out pov"};
}

void fetch(const Task& task) {
  for (const auto& [channel, type] : Pairs{{"seed", "seed/1"},
                                           {"bug-candidate", "finding/1"},
                                           {"patch", "patch/1"},
                                           {"diff", "diff/1"}})
    Inbox(task, channel, type).take_new();
}

/// Polls, because the folder is a mount that another container writes.
void watch(const Task& task) {
  const auto end = Clock::now() + std::chrono::duration<double>(task.seconds());
  Inbox inbox(task, "pov", "pov/1");
  inbox.take_new();
  while (Clock::now() < end) {
    for (int tick = 0; tick < 10 && Clock::now() < end; ++tick) {
      task.throw_if_stopped();
      std::this_thread::sleep_for(100ms);
    }
    inbox.take_new();
  }
}

}  // namespace

Step fetch_step() {
  return {.name = "fetch",
          .description = "Takes the seeds, bug candidates, patches and diff that the exchange has.",
          .produces = {"seed/1", "finding/1", "patch/1", "diff/1"},
          .flags = CRS_STEP_ALWAYS | CRS_STEP_LOCAL,
          .prepare = require_fetch_folder,
          .run = fetch};
}

Step watch_step() {
  return {.name = "watch",
          .description = "Takes povs from the exchange as they arrive, for as long as --time.",
          .produces = {"pov/1"},
          .flags = CRS_STEP_ALWAYS | CRS_STEP_LOCAL | CRS_STEP_TIMED | CRS_STEP_BACKGROUND,
          .memory_mb = 512,
          .prepare = prepare_watch,
          .run = watch};
}

}  // namespace crs::oss
