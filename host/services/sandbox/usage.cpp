#include "services/sandbox/usage.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cctype>
#include <charconv>
#include <crs/toolkit/text.hpp>
#include <set>

#include "base/owned_fd.hpp"

namespace crs::host::sandbox {
namespace {

// Fields of /proc/PID/stat, counted from the one after the program's name.
constexpr size_t kSessionField = 3;
constexpr size_t kThreadsField = 17;
constexpr size_t kResidentField = 21;

/// Empty when the process has gone.
std::string read_entry(const fs::path& path) {
  const OwnedFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  char buffer[2048];
  const ssize_t count = read(file.get(), buffer, sizeof buffer);
  return {buffer, count > 0 ? static_cast<size_t>(count) : 0};
}

std::vector<fs::path> numbered_entries(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error))
    if (std::isdigit(static_cast<unsigned char>(entry->path().filename().native()[0])))
      paths.push_back(entry->path());
  return paths;
}

uint64_t leading_number(std::string_view text) {
  text = trim(text);
  uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

struct Status {
  pid_t session = 0;
  uint64_t threads = 0;  ///< 0 when the process has gone.
  uint64_t resident_pages = 0;
};

Status read_status(const fs::path& process) {
  const std::string text = read_entry(process / "stat");
  const size_t name_end = text.rfind(") ");
  if (name_end == std::string::npos) return {};
  const auto fields = split(std::string_view(text).substr(name_end + 2), ' ');
  if (fields.size() <= kResidentField) return {};
  return {static_cast<pid_t>(leading_number(fields[kSessionField])),
          leading_number(fields[kThreadsField]), leading_number(fields[kResidentField])};
}

std::optional<uint64_t> proportional_bytes(const fs::path& process) {
  const std::string text = read_entry(process / "smaps_rollup");
  constexpr std::string_view kLabel = "\nPss:";
  const size_t at = text.find(kLabel);
  if (at == std::string::npos) return std::nullopt;
  return leading_number(std::string_view(text).substr(at + kLabel.size())) * 1024;
}

}  // namespace

Census::Census(const fs::path& proc, std::optional<pid_t> session) {
  static const uint64_t page_bytes = sysconf(_SC_PAGESIZE);
  for (fs::path folder : numbered_entries(proc)) {
    Status status = read_status(folder);
    if (status.threads == 0 || (session && status.session != *session)) continue;
    threads_ += status.threads;
    // Once the main thread has ended, only the others show what the process holds.
    if (status.threads > 1 && status.resident_pages == 0) {
      const std::vector<fs::path> threads = numbered_entries(folder / "task");
      if (!threads.empty()) folder = threads.back();
      status = read_status(folder);
    }
    members_.push_back({folder, status.resident_pages * page_bytes});
  }
}

bool Census::holds_more_than(uint64_t bytes) const {
  uint64_t total = 0;
  for (const Member& member : members_) total += member.resident_bytes;
  if (total <= bytes) return false;
  // The exact figure walks page tables, so it is read only when the rough one is over.
  total = 0;
  for (const Member& member : members_) {
    const auto share = proportional_bytes(member.folder);
    const bool is_hidden = !share && errno == EACCES;
    total += is_hidden ? member.resident_bytes : share.value_or(0);
  }
  return total > bytes;
}

uint64_t Census::nameless_bytes() const {
  std::set<std::pair<dev_t, ino_t>> counted;
  uint64_t total = 0;
  for (const Member& member : members_) {
    for (const fs::path& descriptor : numbered_entries(member.folder / "fd")) {
      struct stat file{};
      if (stat(descriptor.c_str(), &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink == 0 &&
          counted.emplace(file.st_dev, file.st_ino).second)
        total += static_cast<uint64_t>(file.st_blocks) * 512;
    }
  }
  return total;
}

}  // namespace crs::host::sandbox
