#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <crs/task.hpp>
#include <crs/toolkit/files.hpp>
#include <cstring>

namespace crs {
namespace {

struct File {
  explicit File(long descriptor) : fd(static_cast<int>(descriptor)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (fd >= 0) close(fd);
  }
  int fd;
};

[[noreturn]] void fail(const char* action, const fs::path& path) {
  throw Error(fmt::format("cannot {} {}: {}", action, path.string(), std::strerror(errno)));
}

std::string read_all(const File& file, const fs::path& path) {
  std::string bytes;
  char block[1 << 16];
  for (ssize_t count = 0; (count = read(file.fd, block, sizeof block)) != 0;) {
    if (count < 0) fail("read", path);
    bytes.append(block, static_cast<size_t>(count));
  }
  return bytes;
}

}  // namespace

std::string read_file(const fs::path& path) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.fd < 0) fail("read", path);
  return read_all(file, path);
}

void write_file(const fs::path& path, std::string_view bytes, bool executable) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  // Fuzzers that share a corpus can write one name at once.
  int descriptor = -1;
  for (int tries = 0; descriptor < 0 && tries < 100 && (tries == 0 || errno == EEXIST); ++tries) {
    unlink(path.c_str());
    descriptor =
        open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, executable ? 0777 : 0666);
  }
  const File file(descriptor);
  if (file.fd < 0) fail("write", path);
  while (!bytes.empty()) {
    const ssize_t count = write(file.fd, bytes.data(), bytes.size());
    if (count < 0) fail("write", path);
    bytes.remove_prefix(static_cast<size_t>(count));
  }
}

std::optional<std::string> read_inside(const fs::path& root, const fs::path& relative,
                                       size_t limit) {
  const File folder(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  open_how how{};
  how.flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC;
  how.resolve = RESOLVE_BENEATH;
  const File file(syscall(SYS_openat2, folder.fd, relative.c_str(), &how, sizeof how));
  struct stat status{};
  if (fstat(file.fd, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  if (static_cast<size_t>(status.st_size) > limit) return std::nullopt;
  return read_all(file, relative);
}

std::vector<std::string> files_below(const fs::path& root) {
  std::vector<std::string> files;
  if (!fs::is_directory(fs::symlink_status(root))) return files;
  const size_t prefix = (root / "").native().size();
  for (const auto& entry :
       fs::recursive_directory_iterator(root, fs::directory_options::skip_permission_denied))
    if (!entry.is_symlink() && entry.is_regular_file())
      files.push_back(entry.path().native().substr(prefix));
  std::ranges::sort(files);
  return files;
}

void copy_folder(const fs::path& from, const fs::path& to) {
  fs::create_directories(to);
  for (const auto& entry : fs::directory_iterator(from)) {
    const fs::path copy = to / entry.path().filename();
    const fs::file_status status = entry.symlink_status();
    if (!fs::is_directory(fs::symlink_status(copy))) fs::remove(copy);
    if (fs::is_directory(status)) {
      copy_folder(entry.path(), copy);
    } else if (fs::is_symlink(status)) {
      fs::copy_symlink(entry.path(), copy);
    } else if (fs::is_regular_file(status)) {
      fs::copy_file(entry.path(), copy);
      fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
      // Make decides what to rebuild by these times.
      fs::last_write_time(copy, entry.last_write_time());
    }
  }
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string pattern = parent / "XXXXXX";
  if (!mkdtemp(pattern.data())) fail("create a folder in", parent);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace crs
