// Starts a command, in bubblewrap or bare.
#pragma once

#include <crs/sandbox.hpp>

#include "base/child.hpp"
#include "services/sandbox/sandbox.hpp"

namespace crs::host::sandbox {

/// Beside one busy process this leaves two fifths of a core. Nice 10 would leave a tenth.
constexpr int kBackgroundNice = 2;

/// A started command, and our ends of its pipes.
struct Launched {
  std::unique_ptr<Child> child;
  OwnedFd input;
  OwnedFd out;
  OwnedFd err;
  OwnedFd info;      ///< Where bubblewrap names the sandbox's first process.
  OwnedFd lifeline;  ///< When this closes, the child's process group is killed.
};

/// Throws Error when nothing could be started.
Launched launch(const Command& command, const SandboxSettings& settings);

/// Whether this is how the programs that lead up to a command end when they cannot start it.
bool is_launch_failure(int code, std::string_view err);

}  // namespace crs::host::sandbox
