#include "worker/worker.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "base/clock.hpp"
#include "base/limits.hpp"
#include "base/owned_fd.hpp"
#include "worker/running_task.hpp"
#include "worker/stream.hpp"

namespace crs::host {
namespace {

constexpr double kTrimAfterSeconds = 0.05;

/// Memory that the process has made its own; mapped libraries and files do not count.
uint64_t private_bytes() {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  uint64_t shared = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> shared;
  return (resident - shared) * static_cast<uint64_t>(getpagesize());
}

std::string node_name() {
  if (const char* name = std::getenv("SLURMD_NODENAME")) return name;
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  return name;
}

class Worker {
 public:
  [[noreturn]] void serve() {
    dup2(printed_.get(), STDOUT_FILENO);
    std::thread([this] { watch(); }).detach();
    try {
      const Workbench bench(WorkbenchSettings::from(stream_.next_order()));
      stream_.send({{{"is", "ready"}, {"node", node_name()}}});
      for (;;) {
        const Message order = stream_.next_order();
        const double start = now();
        run(bench, order);
        // An idle worker would otherwise hold its largest task's memory until the run ends.
        if (now() - start > kTrimAfterSeconds) malloc_trim(0);
      }
    } catch (const std::exception& error) {
      give_up(error.what());
    }
  }

 private:
  void run(const Workbench& bench, const Message& order) {
    RunningTask task(bench, stream_, order);
    set_current(&task);
    const Message done = task.run();
    set_current(nullptr);
    std::fflush(nullptr);
    check_printed();
    stream_.send(done);
  }

  void set_current(RunningTask* task) {
    const std::lock_guard lock(mutex_);
    current_ = task;
  }

  /// Enforces the worker's own limits, and shows the coordinator that this machine is alive.
  [[noreturn]] void watch() {
    for (double last_pulse = now();;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      const std::lock_guard lock(mutex_);
      if (!current_) continue;
      check_limits();
      check_printed();
      const json::value metrics = current_->changed_metrics();
      if (metrics.is_null() && now() - last_pulse < 1) continue;
      stream_.send({{{"is", "pulse"}, {"metrics", metrics}}});
      last_pulse = now();
    }
  }

  void check_limits() {
    if (const unsigned limit = current_->memory_limit_mb(); private_bytes() > limit * limits::kMiB)
      give_up(fmt::format("the plugin used more than the {} MB of memory that the step may have",
                          limit));
    struct stat log{};
    if (fstat(STDERR_FILENO, &log) == 0 && static_cast<uint64_t>(log.st_size) > limits::kLogBytes)
      give_up(fmt::format("the plugin printed more than {} MiB", limits::kLogBytes / limits::kMiB));
  }

  /// No one reads a worker's standard output, so whatever a plugin meant to say there is lost.
  void check_printed() {
    char start[80];
    const ssize_t count = pread(printed_.get(), start, sizeof start, 0);
    if (count <= 0) return;
    const std::string_view text(start, static_cast<size_t>(count));
    give_up(fmt::format(
        "the plugin printed \"{}\" to standard output. Emit results, and use log or standard "
        "error for the rest",
        text.substr(0, text.find('\n'))));
  }

  [[noreturn]] void give_up(const std::string& reason) {
    stream_.send({{{"is", "done"}, {"status", CRS_FAILED}, {"reason", reason}, {"leaving", true}}});
    _exit(1);
  }

  Stream stream_;
  const OwnedFd printed_{memfd_create("printed", MFD_CLOEXEC)};
  std::mutex mutex_;
  RunningTask* current_ = nullptr;
};

}  // namespace

void serve_as_worker() {
  // A handler, unlike SIG_IGN, is not inherited by the programs that a plugin starts.
  std::signal(SIGPIPE, [](int) {});
  Worker().serve();
}

}  // namespace crs::host
