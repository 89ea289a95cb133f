// One command from its start to its end.
#pragma once

#include <mutex>
#include <thread>

#include "services/sandbox/meter.hpp"
#include "services/sandbox/streams.hpp"

namespace crs::host::sandbox {

/// The plugin's thread moves the bytes itself, which keeps a round trip short. A thread of our own
/// enforces the limits, and moves the bytes only while the plugin does not.
class Process {
 public:
  Process(Command command, const SandboxSettings& settings);
  ~Process();

  bool write(const void* data, uint64_t bytes);
  const crs_update_t& poll(double seconds);

 private:
  void watch();
  void drain_unattended();
  uint32_t cause_to_kill();
  void conclude();
  std::string reason_for(uint32_t state, int code) const;

  const Command command_;
  const SandboxSettings& settings_;
  Meter meter_;
  Launched launched_;
  std::string start_error_;

  std::mutex streams_mutex_;
  std::optional<Streams> streams_;
  std::atomic<bool> attended_ = true;  ///< The plugin has polled since the last tick.

  // The watcher's last act is to set these, in this order, and the pipe's closing wakes a poll.
  int code_ = 0;
  std::atomic<uint32_t> ending_ = CRS_PROCESS_RUNNING;
  Pipe ended_;

  std::string out_;
  std::string err_;
  std::string reason_ = "is running";
  crs_update_t update_{};
  std::thread watcher_;
};

}  // namespace crs::host::sandbox
