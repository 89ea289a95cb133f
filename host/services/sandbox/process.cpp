#include "services/sandbox/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <crs/toolkit/text.hpp>
#include <cstring>

#include "base/clock.hpp"
#include "services/sandbox/request.hpp"

namespace crs::host::sandbox {
namespace {

constexpr double kTickSeconds = 0.05;

/// Where the scheduler groups processes by session, a nice value counts only within the session.
/// False when it must be tried again: the kernel takes ten such changes a second.
bool lower_session_priority(pid_t pid) {
  const OwnedFd file(open(fmt::format("/proc/{}/autogroup", pid).c_str(), O_WRONLY | O_CLOEXEC));
  return write_all(file.get(), std::to_string(kBackgroundNice)) || errno != EAGAIN;
}

std::string exit_text(int code) {
  const char* name = code > 128 ? sigabbrev_np(code - 128) : nullptr;
  return name ? fmt::format("was killed by SIG{}", name)
              : fmt::format("exited with status {}", code);
}

}  // namespace

Process::Process(Command command, const SandboxSettings& settings)
    : command_(std::move(command)), settings_(settings), meter_(command_, settings.isolated) {
  try {
    launched_ = launch(command_, settings_);
  } catch (const Error& error) {
    start_error_ = error.what();
  }
  streams_.emplace(std::move(launched_.input), std::move(launched_.out), std::move(launched_.err),
                   command_.output_mb * kMegabyte);
  if (launched_.child)
    watcher_ = std::thread([this] { watch(); });
  else
    ending_ = CRS_PROCESS_NOT_STARTED;
}

Process::~Process() {
  if (!launched_.child) return;
  launched_.child->kill();
  watcher_.join();
}

bool Process::write(const void* data, uint64_t bytes) {
  const std::lock_guard lock(streams_mutex_);
  if (data) return streams_->write({static_cast<const char*>(data), bytes});
  streams_->close_input();
  return true;
}

const crs_update_t& Process::poll(double seconds) {
  attended_ = true;
  const std::lock_guard lock(streams_mutex_);
  const double deadline = now() + seconds;
  while (ending_ == CRS_PROCESS_RUNNING && !streams_->has_output()) {
    streams_->pump(deadline - now(), ended_.read_end.get());
    if (!(now() < deadline)) break;
  }
  if (update_.state == CRS_PROCESS_RUNNING && ending_ != CRS_PROCESS_RUNNING) conclude();
  streams_->take(out_, err_);
  update_.size = sizeof update_;
  update_.reason = reason_.c_str();
  update_.out = out_.c_str();
  update_.out_bytes = out_.size();
  update_.err = err_.c_str();
  update_.err_bytes = err_.size();
  return update_;
}

void Process::watch() {
  const Child& child = *launched_.child;
  bool priority_is_set = !settings_.background;
  uint32_t state = CRS_PROCESS_RUNNING;
  while (state == CRS_PROCESS_RUNNING) {
    priority_is_set = priority_is_set || lower_session_priority(child.pid());
    state = child.wait_for(kTickSeconds) ? uint32_t{CRS_PROCESS_EXITED} : cause_to_kill();
  }
  child.kill();
  const int status = child.wait();
  code_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  if (meter_.finish(launched_) && state == CRS_PROCESS_EXITED) state = CRS_PROCESS_DISK_LIMIT;
  ending_ = state;
  ended_.write_end = {};
}

uint32_t Process::cause_to_kill() {
  if (settings_.should_stop && settings_.should_stop()) return CRS_PROCESS_STOPPED;
  if (!attended_.exchange(false)) drain_unattended();
  if (streams_->overflowed()) return CRS_PROCESS_OUTPUT_LIMIT;
  return meter_.check(launched_);
}

void Process::drain_unattended() {
  const std::unique_lock lock(streams_mutex_, std::try_to_lock);
  const double deadline = now() + kTickSeconds;
  while (lock && !attended_ && now() < deadline && streams_->pump(0.001)) {
  }
}

/// The last of the output may still change the verdict.
void Process::conclude() {
  uint32_t state = ending_;
  while (streams_->pump(0)) {
  }
  if (state == CRS_PROCESS_EXITED && streams_->overflowed()) state = CRS_PROCESS_OUTPUT_LIMIT;
  if (state == CRS_PROCESS_EXITED && is_launch_failure(code_, streams_->first_error())) {
    state = CRS_PROCESS_NOT_STARTED;
    start_error_ = replace_all(std::string(lines_of(streams_->first_error())[0]), "prlimit: ", "");
  }
  reason_ = reason_for(state, code_);
  // Running out of time is routine, and the plugin knows best what it means.
  if (state > CRS_PROCESS_TIME_LIMIT && settings_.warn)
    settings_.warn(fmt::format("{} {}", fs::path(command_.argv[0]).filename().string(), reason_));
  update_.state = state;
  update_.code = code_;
}

std::string Process::reason_for(uint32_t state, int code) const {
  switch (state) {
    case CRS_PROCESS_NOT_STARTED:
      return "could not be started: " + valid_utf8(start_error_);
    case CRS_PROCESS_STOPPED:
      return "was stopped with the run";
    case CRS_PROCESS_TIME_LIMIT:
      return fmt::format("ran past its limit of {:g} s", command_.seconds);
    case CRS_PROCESS_MEMORY_LIMIT:
      return fmt::format("went past its limit of {} MB of memory", command_.memory_mb);
    case CRS_PROCESS_COUNT_LIMIT:
      return fmt::format("went past its limit of {} processes", command_.processes);
    case CRS_PROCESS_DISK_LIMIT:
      return fmt::format("went past its limit of {} MB of disk", command_.disk_mb);
    case CRS_PROCESS_OUTPUT_LIMIT:
      return fmt::format("went past its limit of {} MB of output", command_.output_mb);
    default:
      return exit_text(code);
  }
}

}  // namespace crs::host::sandbox
