// A plugin's command, checked and with its defaults filled in.
#pragma once

#include <crs/sandbox.hpp>

namespace crs::host::sandbox {

constexpr uint64_t kMegabyte = uint64_t{1} << 20;

/// Every limit is set, and the environment is complete. Throws Error for a malformed command.
Command read_command(const crs_command_t& raw);

}  // namespace crs::host::sandbox
