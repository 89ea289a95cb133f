// Child processes. Each gets its own session, default signal handling, and no descriptors but
// those it is given.
#pragma once

#include <sys/types.h>

#include <crs/toolkit/files.hpp>
#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/owned_fd.hpp"

namespace crs::host {

struct ChildSettings {
  std::vector<std::string> argv;              ///< argv[0] is looked up in our own PATH.
  std::vector<std::string> environment = {};  ///< All of it, as NAME=VALUE.
  /// Ours that become its 0, 1, 2 and so on. -1, or a missing one of the three, is /dev/null.
  std::vector<int> descriptors = {};
  /// It gets this signal when this process ends, whichever thread started it. 0 is none.
  int death_signal = SIGKILL;
  /// Runs in the child before the program, so it must be async-signal-safe. False, with errno
  /// set, fails the start.
  std::function<bool()> before_exec = {};
};

/// Destroying it kills the child's process group and reaps the child. Until then its pid is not
/// reused, so every member is safe to call at any time and from any thread.
class Child {
 public:
  /// Throws Error when the program cannot be started.
  explicit Child(const ChildSettings& settings);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  /// Becomes readable when the child ends.
  int pidfd() const { return pidfd_.get(); }

  /// Signals the child's process group.
  void signal(int number) const;
  void kill() const;

  /// The status as waitpid gives it, for WIFSIGNALED and the like.
  int wait() const;
  /// The same, or nothing when the child still runs after `seconds`.
  std::optional<int> wait_for(double seconds) const;

 private:
  pid_t pid_ = -1;
  OwnedFd pidfd_;
};

/// Neither end is inherited.
struct Pipe {
  Pipe();

  OwnedFd read_end;
  OwnedFd write_end;
};

/// The program of this name in our own PATH. Relative folders there do not count.
std::optional<fs::path> find_in_path(const std::string& name);

/// Our own environment, as NAME=VALUE.
std::vector<std::string> own_environment();

OwnedFd open_pidfd(pid_t pid);

/// Whether `fd` became readable, or reached its end, within `seconds`.
bool wait_readable(int fd, double seconds);

}  // namespace crs::host
