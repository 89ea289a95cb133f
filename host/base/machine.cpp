#include "base/machine.hpp"

#include <re2/re2.h>
#include <sched.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <fstream>
#include <vector>

#include "base/limits.hpp"

namespace crs::host {
namespace {

/// A command may grow past this, but they seldom all do at once.
constexpr uint64_t kMemoryMbPerCore = 2048;

std::vector<std::string> lines_in(const fs::path& file) {
  std::vector<std::string> lines;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

/// It stops at the "max" or -1 that stands for no limit.
std::vector<uint64_t> numbers_in(const fs::path& file) {
  std::vector<uint64_t> numbers;
  std::ifstream stream(file);
  for (int64_t number = 0; stream >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

bool lists(const std::string& names, const std::string& name) {
  return contains("," + names + ",", "," + name + ",");
}

/// The folders of the process's group and those above it, as far up as they are mounted.
std::vector<fs::path> group_folders(const fs::path& process, const std::string& controller) {
  static const RE2 membership(R"(\d+:([^:]*):(.*))");
  static const RE2 mount(R"(\S+ \S+ \S+ (\S+) (\S+) .* - cgroup(2?) \S+ (\S+))");
  std::vector<fs::path> folders;
  const std::vector<std::string> mounts = lines_in(process / "mountinfo");
  for (const std::string& line : lines_in(process / "cgroup")) {
    std::string controllers, group, root, top, version, options;
    if (!RE2::FullMatch(line, membership, &controllers, &group)) continue;
    for (const std::string& entry : mounts) {
      if (!RE2::FullMatch(entry, mount, &root, &top, &version, &options)) continue;
      if (version == "2" ? !controllers.empty()
                         : !lists(controllers, controller) || !lists(options, controller))
        continue;
      // A container sees its own group as the top.
      const fs::path below = fs::path(group).lexically_relative(root);
      folders.emplace_back(top);
      if (below.native().starts_with("..")) continue;
      for (const fs::path& part : below) folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

template <class Number>
void tighten(std::optional<Number>& limit, uint64_t value) {
  if (!limit || value < *limit) limit = static_cast<Number>(value);
}

const GroupLimits& own_limits() {
  static const GroupLimits limits = group_limits("/proc/self");
  return limits;
}

}  // namespace

GroupLimits group_limits(const fs::path& process) {
  GroupLimits found;
  for (const fs::path& folder : group_folders(process, "memory"))
    for (const char* name : {"memory.max", "memory.limit_in_bytes"})
      for (const uint64_t bytes : numbers_in(folder / name))
        tighten(found.memory_mb, bytes / limits::kMiB);
  for (const fs::path& folder : group_folders(process, "cpu")) {
    std::vector<uint64_t> share;
    for (const char* name : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"})
      for (const uint64_t number : numbers_in(folder / name)) share.push_back(number);
    if (share.size() == 2) tighten(found.cores, (share[0] + share[1] - 1) / share[1]);
  }
  return found;
}

unsigned cores_within(const GroupLimits& limits, unsigned cores) {
  const uint64_t fed = limits.memory_mb.value_or(UINT64_MAX) / kMemoryMbPerCore;
  return std::clamp<uint64_t>(fed, 1, std::min(cores, limits.cores.value_or(cores)));
}

unsigned available_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return cores_within(own_limits(), CPU_COUNT(&cores));
}

uint64_t available_memory_mb() {
  const uint64_t installed =
      static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize() / limits::kMiB;
  return std::min(installed, own_limits().memory_mb.value_or(installed));
}

bool is_network_folder(const fs::path& folder) {
  static constexpr uint32_t kTypes[] = {
      0x6969,      // NFS
      0x517b,      // SMB
      0xff534d42,  // CIFS
      0xfe534d42,  // SMB 2
      0x0bd00bd0,  // Lustre
      0x47504653,  // GPFS
      0x19830326,  // BeeGFS
      0x00c36400,  // Ceph
      0xaad7aaea,  // PanFS
      0x01021997,  // 9P
      0x5346414f,  // OpenAFS
      0x6b414653,  // kAFS
      0x01161970,  // GFS2
      0x7461636f,  // OCFS2
      0x65735546,  // FUSE
  };
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 &&
         std::ranges::count(kTypes, static_cast<uint32_t>(system.f_type)) > 0;
}

}  // namespace crs::host
