// Starting bubblewrap when we are root. The kernel exempts root from limits on processes, and root
// owns the system's devices, so the command runs as another user. That user could neither reach
// nor write root's folders, so it gets them as ID-mapped mounts, in which they seem its own.
#pragma once

#include <crs/sandbox.hpp>

#include "base/owned_fd.hpp"

namespace crs::host::sandbox {

class RootHandover {
 public:
  /// Repoints `mounts` to where the other user finds them. On a file system that cannot map IDs
  /// they stay as they are, and the command runs as root without capabilities.
  explicit RootHandover(std::vector<Mount>& mounts);

  /// Lets the command reopen one of our pipes, as /dev/stderr does.
  void share(const OwnedFd& pipe) const;

  /// Called in the child. Async-signal-safe.
  bool enter() const;

 private:
  struct Staged {
    OwnedFd tree;
    std::string path;
    bool is_folder;
  };

  bool attach_mounts() const;

  bool changes_user_ = false;
  std::vector<Staged> staged_;
};

}  // namespace crs::host::sandbox
