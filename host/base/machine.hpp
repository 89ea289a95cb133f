// What this machine, or the container on it, lets crs use.
#pragma once

#include <crs/toolkit/files.hpp>
#include <cstdint>
#include <optional>

namespace crs::host {

/// The tightest limits of a control group and of those above it, in version 1 or 2.
struct GroupLimits {
  std::optional<uint64_t> memory_mb;
  std::optional<unsigned> cores;  ///< Its quota of processor time, rounded up.
};

/// Of the process whose folder in /proc is given.
GroupLimits group_limits(const fs::path& process);

/// The cores that `limits` leaves of `cores`: no more than have memory to work in.
unsigned cores_within(const GroupLimits& limits, unsigned cores);

unsigned available_cores();
uint64_t available_memory_mb();

/// Whether a folder may be on another machine, as with NFS, Lustre or anything behind FUSE.
bool is_network_folder(const fs::path& folder);

}  // namespace crs::host
