#include "services/sandbox/meter.hpp"

#include <fmt/format.h>
#include <linux/magic.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.hpp"
#include "services/sandbox/request.hpp"
#include "services/sandbox/writable.hpp"

namespace crs::host::sandbox {
namespace {

/// Walking a large tree may take one part in this many of our time.
constexpr double kWalkShare = 20;
constexpr double kLeastWalkGap = 0.1;
constexpr double kTeardownSeconds = 10;

/// Until bubblewrap has moved into the new root, its /proc is still ours.
bool is_set_up(const fs::path& root) {
  struct stat ours{};
  struct stat theirs{};
  return stat("/proc", &ours) == 0 && stat((root / "proc/1").c_str(), &theirs) == 0 &&
         ours.st_dev != theirs.st_dev;
}

bool is_full_memory_folder(const fs::path& path) {
  struct statfs space{};
  return statfs(path.c_str(), &space) == 0 && space.f_type == TMPFS_MAGIC && space.f_blocks > 0 &&
         (space.f_bfree == 0 || (space.f_files - space.f_ffree) > space.f_blocks);
}

double cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

}  // namespace

Meter::Meter(const Command& command, bool isolated)
    : command_(command),
      isolated_(isolated),
      bytes_before_(writable_bytes(command.mounts)),
      deadline_(now() + command.seconds) {}

uint32_t Meter::check(const Launched& launched) {
  find_sandbox(launched);
  const Census census = count(launched);
  // One of them is ours: bubblewrap's first process, or the guard of a bare command.
  if (census.threads() > uint64_t{command_.processes} + 1) return CRS_PROCESS_COUNT_LIMIT;
  if (census.holds_more_than(command_.memory_mb * kMegabyte)) return CRS_PROCESS_MEMORY_LIMIT;
  if (fills_disk(census)) return CRS_PROCESS_DISK_LIMIT;
  return now() > deadline_ ? CRS_PROCESS_TIME_LIMIT : CRS_PROCESS_RUNNING;
}

bool Meter::finish(const Launched& launched) {
  find_sandbox(launched);
  // The first process of a namespace ends only after all the others.
  if (first_process_.get() >= 0) wait_readable(first_process_.get(), kTeardownSeconds);
  return exceeds_disk(tidy_writable(command_.mounts));
}

void Meter::find_sandbox(const Launched& launched) {
  if (!isolated_ || !root_.empty()) return;
  char buffer[512];
  const ssize_t count = read(launched.info.get(), buffer, sizeof buffer);
  if (count > 0) info_.append(buffer, static_cast<size_t>(count));
  static const RE2 first_pid(R"("child-pid": (\d+))");
  pid_t pid = 0;
  if (!RE2::PartialMatch(info_, first_pid, &pid)) return;
  root_ = fmt::format("/proc/{}/root", pid);
  first_process_ = open_pidfd(pid);
}

Census Meter::count(const Launched& launched) const {
  if (!isolated_) return {"/proc", launched.child->pid()};
  if (root_.empty() || !is_set_up(root_)) return {};
  return {root_ / "proc", std::nullopt};
}

bool Meter::fills_disk(const Census& census) {
  if (now() < next_disk_check_) return false;
  if (isolated_ && census.threads() > 0 &&
      (is_full_memory_folder(root_ / "tmp") || is_full_memory_folder(root_ / "dev/shm")))
    return true;
  const double before = cpu_seconds();
  const uint64_t bytes = writable_bytes(command_.mounts) + census.nameless_bytes();
  next_disk_check_ = now() + std::max(kLeastWalkGap, (cpu_seconds() - before) * kWalkShare);
  return exceeds_disk(bytes);
}

bool Meter::exceeds_disk(uint64_t bytes) const {
  return bytes > bytes_before_ + command_.disk_mb * kMegabyte;
}

}  // namespace crs::host::sandbox
