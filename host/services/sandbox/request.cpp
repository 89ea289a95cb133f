#include "services/sandbox/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/text.hpp>
#include <cstring>

#include "base/machine.hpp"

namespace crs::host::sandbox {
namespace {

/// A plugin's struct as we know it, with zero for the members that its version lacks.
template <class T>
T widened(const T& raw) {
  T copy{};
  std::memcpy(&copy, &raw, std::min<size_t>(raw.size, sizeof copy));
  return copy;
}

std::string absolute_path(const char* path, const char* what) {
  if (!path || path[0] != '/')
    throw Error(fmt::format("{} must be an absolute path, not \"{}\"", what, path ? path : ""));
  return path;
}

Mount read_mount(const crs_mount_t& raw) {
  Mount mount{absolute_path(raw.outside, "a mount's outside"),
              absolute_path(raw.inside, "a mount's inside"), raw.writable};
  std::error_code error;
  mount.outside = fs::canonical(mount.outside, error);
  if (error) throw Error(fmt::format("cannot mount {}: {}", raw.outside, error.message()));
  return mount;
}

/// Bubblewrap would follow a link that a target has planted, and make the mount point at its end.
void refuse_linked_mount_point(const Mount& mount, const std::vector<Mount>& earlier) {
  for (const Mount& outer : earlier) {
    const fs::path below = fs::path(mount.inside).lexically_relative(outer.inside);
    if (below.empty() || *below.begin() == "..") continue;
    fs::path path = outer.outside;
    std::error_code ignored;
    for (const fs::path& part : below)
      if (fs::is_symlink(path /= part, ignored))
        throw Error(fmt::format("cannot mount at {}: it is behind a symbolic link", mount.inside));
  }
}

Pairs read_environment(const crs_pair_t* const* list) {
  Pairs environment{{"PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"},
                    {"HOME", "/tmp"},
                    {"TMPDIR", "/tmp"},
                    {"LANG", "C.UTF-8"}};
  for (; list && *list; ++list) {
    const crs_pair_t pair = widened(**list);
    if (!pair.name || !pair.name[0] || contains(pair.name, "=") || !pair.value)
      throw Error("an environment variable needs a value, and a name without \"=\"");
    environment[pair.name] = pair.value;
  }
  return environment;
}

}  // namespace

Command read_command(const crs_command_t& raw) {
  const crs_command_t given = widened(raw);
  Command command;
  for (auto word = given.argv; word && *word; ++word) command.argv.emplace_back(*word);
  if (command.argv.empty()) throw Error("a command needs a program in argv[0]");
  command.environment = read_environment(given.environment);
  for (auto entry = given.mounts; entry && *entry; ++entry) {
    Mount mount = read_mount(widened(**entry));
    refuse_linked_mount_point(mount, command.mounts);
    command.mounts.push_back(std::move(mount));
  }
  command.folder = given.folder ? absolute_path(given.folder, "the working folder") : "/tmp";
  command.seconds = given.seconds > 0 ? given.seconds : 600;
  // At a container's limit the kernel may kill all that is in it, so the meter must act first.
  command.memory_mb =
      std::min<uint64_t>(given.memory_mb ? given.memory_mb : 4096, available_memory_mb() * 3 / 4);
  command.processes = given.processes ? given.processes : 512;
  command.disk_mb = given.disk_mb ? given.disk_mb : 4096;
  command.output_mb = given.output_mb ? given.output_mb : 64;
  command.keep_input = given.keep_input;
  return command;
}

}  // namespace crs::host::sandbox
