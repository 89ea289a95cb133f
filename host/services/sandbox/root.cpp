#include "services/sandbox/root.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <csignal>

#include "base/child.hpp"

namespace crs::host::sandbox {
namespace {

/// Distributions give this id to no one, and containers still map it.
constexpr uid_t kUser = 65533;
/// Covered, in the child's own mount namespace only, by a folder of the mapped mounts.
constexpr const char* kStage = "/dev/shm";

/// A user namespace in which root stands for kUser, and lower ids for themselves. None when we may
/// not make one.
OwnedFd make_mapping() {
  const Pipe input;
  try {
    const Child holder({.argv = {"/bin/cat"},
                        .descriptors = {input.read_end.get()},
                        .before_exec = [] { return unshare(CLONE_NEWUSER) == 0; }});
    const auto open_entry = [&](const char* name, int mode) {
      return OwnedFd(
          open(fmt::format("/proc/{}/{}", holder.pid(), name).c_str(), mode | O_CLOEXEC));
    };
    const std::string ids = fmt::format("0 {} 1\n1 1 {}\n", kUser, kUser - 1);
    for (const char* map : {"uid_map", "gid_map"})
      if (!write_all(open_entry(map, O_WRONLY).get(), ids)) return {};
    return open_entry("ns/user", O_RDONLY);
  } catch (const Error&) {
    return {};
  }
}

OwnedFd mapped_tree(const fs::path& path, const OwnedFd& mapping) {
  // Nothing can be written to a folder whose group has no mapping.
  struct stat top{};
  if (stat(path.c_str(), &top) != 0 || (top.st_uid == 0 && top.st_gid >= kUser)) return {};
  OwnedFd tree(
      open_tree(AT_FDCWD, path.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE));
  mount_attr change{};
  change.attr_set = MOUNT_ATTR_IDMAP;
  change.propagation = MS_PRIVATE;
  change.userns_fd = mapping.get();
  if (mount_setattr(tree.get(), "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) != 0)
    return {};
  return tree;
}

/// Devices still work, but their owner can no longer change their modes.
bool protect_devices() {
  mount_attr change{};
  change.attr_set = MOUNT_ATTR_RDONLY;
  return mount_setattr(AT_FDCWD, "/dev", 0, &change, sizeof change) == 0 || errno == EINVAL;
}

/// The C library's wrappers take locks, which is not safe after a fork.
bool become_user() {
  return syscall(SYS_setgroups, 0, nullptr) == 0 &&
         syscall(SYS_setresgid, kUser, kUser, kUser) == 0 &&
         syscall(SYS_setresuid, kUser, kUser, kUser) == 0;
}

}  // namespace

RootHandover::RootHandover(std::vector<Mount>& mounts) {
  static const OwnedFd mapping = make_mapping();
  if (mapping.get() < 0) return;
  std::vector<Staged> staged;
  for (const Mount& mount : mounts) {
    staged.push_back({mapped_tree(mount.outside, mapping),
                      fmt::format("{}/{}", kStage, staged.size()),
                      fs::is_directory(mount.outside)});
    if (staged.back().tree.get() < 0) return;
  }
  for (size_t i = 0; i < mounts.size(); ++i) mounts[i].outside = staged[i].path;
  staged_ = std::move(staged);
  changes_user_ = true;
}

void RootHandover::share(const OwnedFd& pipe) const {
  if (changes_user_ && fchown(pipe.get(), kUser, kUser) != 0)
    throw Error("cannot hand a pipe to the sandbox's user");
}

bool RootHandover::enter() const {
  // The root of a container may lack the right to do more than an ordinary user does.
  if (unshare(CLONE_NEWNS) != 0) return !changes_user_;
  if (mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0) return false;
  return changes_user_ ? attach_mounts() && become_user() : protect_devices();
}

bool RootHandover::attach_mounts() const {
  if (mount("tmpfs", kStage, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") != 0) return false;
  for (const Staged& entry : staged_) {
    const char* path = entry.path.c_str();
    if ((entry.is_folder ? mkdir(path, 0700) : mknod(path, S_IFREG | 0600, 0)) != 0) return false;
    if (move_mount(entry.tree.get(), "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) != 0)
      return false;
  }
  return true;
}

}  // namespace crs::host::sandbox
