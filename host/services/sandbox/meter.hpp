// Holds a command against its limits of time, memory, processes and disk.
#pragma once

#include "services/sandbox/launch.hpp"
#include "services/sandbox/usage.hpp"

namespace crs::host::sandbox {

class Meter {
 public:
  /// Made before the command starts, to see what its mounts held.
  Meter(const Command& command, bool isolated);

  /// The CRS_PROCESS_ state of a limit that is broken, or else CRS_PROCESS_RUNNING.
  uint32_t check(const Launched& launched);

  /// Once the child has ended: waits for the rest of the sandbox, and tidies what it wrote. True
  /// when that is over the limit.
  bool finish(const Launched& launched);

 private:
  void find_sandbox(const Launched& launched);
  Census count(const Launched& launched) const;
  bool fills_disk(const Census& census);
  bool exceeds_disk(uint64_t bytes) const;

  const Command& command_;
  const bool isolated_;
  const uint64_t bytes_before_;
  const double deadline_;
  double next_disk_check_ = 0;
  std::string info_;
  fs::path root_;  ///< The sandbox's root folder, as we reach it.
  OwnedFd first_process_;
};

}  // namespace crs::host::sandbox
