// The sandbox service for C++ plugins. plugin.h specifies what a command may see and do.
#pragma once

#include <crs/task.hpp>

namespace crs {

struct Mount {
  std::filesystem::path outside;
  std::string inside;
  bool writable = false;
};

/// Zero selects a limit's default.
struct Command {
  std::vector<std::string> argv;
  Pairs environment = {};
  std::vector<Mount> mounts = {};
  std::string folder = {};
  double seconds = 0;
  uint32_t memory_mb = 0;
  uint32_t processes = 0;
  uint32_t disk_mb = 0;
  uint32_t output_mb = 0;
  bool keep_input = false;
};

/// A process's state, and the output that the caller has not yet taken away.
struct Outcome {
  uint32_t state = CRS_PROCESS_RUNNING;
  int code = 0;
  std::string out;
  std::string err;
  std::string reason;

  bool exited() const { return state == CRS_PROCESS_EXITED; }
  bool ok() const { return exited() && code == 0; }
};

/// A running command. Destroying it kills whatever is left.
class Process {
 public:
  Process(const Task& task, const Command& command)
      : sandbox_(task.service<crs_sandbox_t>(CRS_SANDBOX)) {
    const auto argv = detail::list_of(command.argv);
    auto environment = detail::list_of(command.environment);
    detail::List<crs_mount_t> mounts;
    for (const Mount& mount : command.mounts)
      mounts.add(
          {sizeof(crs_mount_t), mount.writable, mount.outside.c_str(), mount.inside.c_str()});
    crs_command_t raw{};
    raw.size = sizeof raw;
    raw.keep_input = command.keep_input;
    raw.argv = argv.data();
    raw.environment = environment.get();
    raw.mounts = mounts.get();
    raw.folder = command.folder.empty() ? nullptr : command.folder.c_str();
    raw.seconds = command.seconds;
    raw.memory_mb = command.memory_mb;
    raw.processes = command.processes;
    raw.disk_mb = command.disk_mb;
    raw.output_mb = command.output_mb;
    process_ = task.checked(sandbox_.start(task.raw(), &raw));
  }

  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { sandbox_.release(process_); }

  /// Needs `keep_input`. False once the process no longer reads.
  bool write(std::string_view bytes) {
    return bytes.empty() || sandbox_.write(process_, bytes.data(), bytes.size());
  }

  void close_input() { sandbox_.write(process_, nullptr, 0); }

  /// Waits up to `seconds` and appends new output to outcome(). False once the process has ended.
  /// Throws Stopped if it ended because the run was stopped.
  bool poll(double seconds) {
    const crs_update_t& update = *sandbox_.poll(process_, seconds);
    outcome_.out.append(update.out, update.out_bytes);
    outcome_.err.append(update.err, update.err_bytes);
    outcome_.state = update.state;
    outcome_.code = update.code;
    outcome_.reason = update.reason;
    if (update.state == CRS_PROCESS_STOPPED) throw Stopped{};
    return update.state == CRS_PROCESS_RUNNING;
  }

  Outcome& outcome() { return outcome_; }

  Outcome wait() {
    while (poll(1)) {
    }
    return std::move(outcome_);
  }

 private:
  const crs_sandbox_t& sandbox_;
  crs_process_t* process_ = nullptr;
  Outcome outcome_;
};

/// Runs a command to its end.
inline Outcome run(const Task& task, const Command& command) {
  return Process(task, command).wait();
}

/// Where a command finds a mount: its inside path, or its outside one under --no-sandbox.
inline std::string path_of(const Task& task, const Mount& mount) {
  return task.service<crs_sandbox_t>(CRS_SANDBOX).isolated ? mount.inside : mount.outside.string();
}

}  // namespace crs
