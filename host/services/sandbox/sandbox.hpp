// The worker's side of crs.sandbox/1.
#pragma once

#include <crs/plugin.h>

#include <crs/toolkit/files.hpp>
#include <functional>
#include <memory>

namespace crs::host {

struct SandboxSettings {
  bool isolated = true;
  bool background = false;       ///< Run at a low priority.
  std::vector<fs::path> mounts;  ///< Absolute folders shown read-only at their own paths.
  std::function<bool()> should_stop;
  std::function<void(const std::string&)> warn;  ///< Tells the user of a limit that was broken.
};

/// The processes of one task. Destroying it kills those that are left.
class Sandbox {
 public:
  explicit Sandbox(SandboxSettings settings);
  ~Sandbox();

  /// Throws Error for a malformed command. Safe to call from several threads.
  crs_process_t* start(const crs_command_t& command);

  // The members of crs_sandbox_t.
  static bool write(crs_process_t* process, const void* data, uint64_t bytes) noexcept;
  static const crs_update_t* poll(crs_process_t* process, double seconds) noexcept;
  static void release(crs_process_t* process) noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Tries the sandbox. Empty when it works; otherwise the cause and how to mend it.
std::string sandbox_problem();

}  // namespace crs::host
