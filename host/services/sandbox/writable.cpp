#include "services/sandbox/writable.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <limits>
#include <memory>

#include "base/owned_fd.hpp"

namespace crs::host::sandbox {
namespace {

constexpr int kMaxDepth = 200;
/// Empty files use up a file system too.
constexpr uint64_t kLeastEntryBytes = 4096;

struct CloseFolder {
  void operator()(DIR* folder) const { closedir(folder); }
};

/// Goes by descriptors and follows no link, so a swapped entry cannot lead it outside.
class Walk {
 public:
  explicit Walk(bool tidies) : tidies_(tidies) {}

  uint64_t over(const std::vector<Mount>& mounts) {
    for (const Mount& mount : mounts) {
      if (!mount.writable) continue;
      top_ = mount.outside;
      visit(AT_FDCWD, top_.c_str(), 0);
      while (!lifted_.empty()) {
        const std::filesystem::path next = std::move(lifted_.back());
        lifted_.pop_back();
        visit(AT_FDCWD, next.c_str(), 1);
      }
    }
    return too_deep_ ? std::numeric_limits<uint64_t>::max() / 2 : bytes_;
  }

 private:
  void visit(int parent, const char* name, int depth) {
    struct stat entry{};
    if (fstatat(parent, name, &entry, AT_SYMLINK_NOFOLLOW) != 0) return;
    const bool is_folder = S_ISDIR(entry.st_mode);
    bytes_ += std::max(kLeastEntryBytes, static_cast<uint64_t>(entry.st_blocks) * 512);
    if (is_folder || S_ISREG(entry.st_mode)) mend_mode(parent, name, entry.st_mode);
    if (!is_folder) return;
    if (depth < kMaxDepth) return visit_entries(parent, name, depth);
    too_deep_ = true;
    const std::filesystem::path lifted = top_ / fmt::format("too-deep-{}", entry.st_ino);
    if (tidies_ && renameat(parent, name, AT_FDCWD, lifted.c_str()) == 0) lifted_.push_back(lifted);
  }

  void visit_entries(int parent, const char* name, int depth) {
    const int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) return;
    const std::unique_ptr<DIR, CloseFolder> folder(fdopendir(fd));
    while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
      const std::string_view child = entry->d_name;
      if (child != "." && child != "..") visit(fd, entry->d_name, depth + 1);
    }
  }

  /// While the command runs, only a folder that would hide its content is changed.
  void mend_mode(int parent, const char* name, mode_t mode) const {
    mode_t wanted = mode;
    if (S_ISDIR(mode))
      wanted |= tidies_ ? S_IRWXU : S_IRUSR | S_IXUSR;
    else if (tidies_)
      wanted = (mode | S_IRUSR) & ~(S_ISUID | S_ISGID);
    if (wanted != mode) fchmodat(parent, name, wanted & ALLPERMS, AT_SYMLINK_NOFOLLOW);
  }

  const bool tidies_;
  std::filesystem::path top_;
  std::vector<std::filesystem::path> lifted_;
  uint64_t bytes_ = 0;
  bool too_deep_ = false;
};

}  // namespace

uint64_t writable_bytes(const std::vector<Mount>& mounts) { return Walk(false).over(mounts); }
uint64_t tidy_writable(const std::vector<Mount>& mounts) { return Walk(true).over(mounts); }

}  // namespace crs::host::sandbox
