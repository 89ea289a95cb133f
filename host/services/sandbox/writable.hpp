// The folders that a command may write. It may be changing them meanwhile, and with ill will.
#pragma once

#include <crs/sandbox.hpp>

namespace crs::host::sandbox {

/// The space that the writable mounts take. Folders nested too deeply to walk count as endless.
uint64_t writable_bytes(const std::vector<Mount>& mounts);

/// The same, once the command has ended. It also clears set-id bits, makes everything readable
/// by its owner, and moves what is nested too deeply to the top, so that all can be deleted.
uint64_t tidy_writable(const std::vector<Mount>& mounts);

}  // namespace crs::host::sandbox
