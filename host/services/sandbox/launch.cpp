#include "services/sandbox/launch.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/keyctl.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "services/sandbox/request.hpp"
#include "services/sandbox/root.hpp"

namespace crs::host::sandbox {
namespace {

using Words = std::vector<std::string>;

/// Leaves a shell behind that kills the process group once descriptor 3 reaches its end, as it
/// does when we die. The parent-death signal alone misses a sandbox that is still being set up,
/// and the children of a bare command.
constexpr const char* kGuard = R"(
( (read -r _ <&3; kill -KILL 0) <&- >&- 2>&- 4>&- & )
cd "$1" || exit 126
shift
exec "$@" 3<&-)";
constexpr const char* kGuardName = "crs-guard";
constexpr const char* kInfoDescriptor = "4";

/// Written to the sandbox from the descriptors after that one.
constexpr std::pair<const char*, const char*> kMadeUpFiles[] = {
    {"/etc/passwd", "nobody:x:65534:65534::/tmp:/bin/sh\n"},
    {"/etc/group", "nogroup:x:65534:\n"},
    {"/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"},
};

/// The kernel refuses at this many more than the limit, so that we see the limit being passed.
constexpr uint64_t kSpareProcesses = 16;

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

Words system_view() {
  Words words;
  for (const char* path : {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}) {
    if (fs::is_symlink(path))
      append(words, {"--symlink", fs::read_symlink(path), path});
    else if (fs::exists(path))
      append(words, {"--ro-bind", path, path});
  }
  for (const char* path : {"/etc/alternatives", "/etc/ld.so.cache", "/etc/os-release"})
    append(words, {"--ro-bind-try", path, path});
  // Empty. Configure scripts look for them to choose where a program would keep its state.
  for (const char* path : {"/run", "/var/run", "/var/lib", "/var/log", "/etc/default"})
    append(words, {"--dir", path});
  int descriptor = std::stoi(kInfoDescriptor);
  for (const auto& file : kMadeUpFiles)
    append(words, {"--file", std::to_string(++descriptor), file.first});
  return words;
}

Words bubblewrap(const Command& command, const std::vector<Mount>& mounts) {
  const auto program = find_in_path("bwrap");
  if (!program) throw Error("bubblewrap (bwrap) is not in PATH");
  // The child already has a session with no terminal. --new-session would take the sandbox out of
  // the process group that we kill.
  Words words{*program, "--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent"};
  append(words, {"--cap-drop", "ALL", "--uid", "65534", "--gid", "65534", "--hostname", "sandbox"});
  append(words, {"--info-fd", kInfoDescriptor, "--proc", "/proc", "--dev", "/dev"});
  static const Words system = system_view();
  append(words, system);
  const uint64_t temporary_bytes = std::min(command.disk_mb, command.memory_mb) * kMegabyte;
  for (const char* path : {"/tmp", "/dev/shm"})
    append(words, {"--size", std::to_string(temporary_bytes), "--tmpfs", path});
  for (const Mount& mount : mounts)
    append(words, {mount.writable ? "--bind" : "--ro-bind", mount.outside, mount.inside});
  // /proc too: root needs no capability to change the kernel's settings there.
  for (const char* path : {"/proc", "/dev", "/"}) append(words, {"--remount-ro", path});
  append(words, {"--chdir", command.folder});
  for (const auto& [name, value] : command.environment) append(words, {"--setenv", name, value});
  words.emplace_back("--");
  return words;
}

/// A process may lower its hard limits, but not raise them.
uint64_t within_own_limit(int resource, uint64_t wanted) {
  rlimit own{};
  getrlimit(resource, &own);
  return std::min<uint64_t>(wanted, own.rlim_max);
}

/// The limit on processes counts within a user namespace only if it is set inside. There is none
/// on address space, of which instrumented programs reserve terabytes.
Words kernel_limits(const Command& command, bool isolated) {
  const uint64_t file_bytes = (uint64_t{command.disk_mb} + 1) * kMegabyte;
  Words words{"/usr/bin/prlimit", "--core=0",
              fmt::format("--fsize={}", within_own_limit(RLIMIT_FSIZE, file_bytes))};
  const uint64_t processes = within_own_limit(RLIMIT_NPROC, command.processes + kSpareProcesses);
  if (isolated) words.push_back(fmt::format("--nproc={}", processes));
  words.emplace_back("--");
  return words;
}

OwnedFd pipe_holding(std::string_view text) {
  Pipe pipe;
  write_all(pipe.write_end.get(), text);
  return std::move(pipe.read_end);
}

OwnedFd non_blocking(OwnedFd fd) {
  fcntl(fd.get(), F_SETFL, O_NONBLOCK);
  return fd;
}

/// In the child: when the machine runs short, the command suffers first.
void yield_to_others(bool background) {
  write_all(OwnedFd(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)).get(), "1000");
  if (background) setpriority(PRIO_PROCESS, 0, kBackgroundNice);
}

/// In the child. No namespace covers the session's keyring, which may hold the user's tickets.
void leave_keyring() { syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr); }

}  // namespace

Launched launch(const Command& command, const SandboxSettings& settings) {
  Pipe input;
  Pipe out;
  Pipe err;
  Pipe info;
  Pipe lifeline;
  ChildSettings child{
      .argv = {"/bin/sh", "-c", kGuard, kGuardName, settings.isolated ? "/" : command.folder},
      .descriptors = {input.read_end.get(), out.write_end.get(), err.write_end.get(),
                      lifeline.read_end.get()}};
  std::optional<RootHandover> handover;
  std::vector<OwnedFd> files;
  if (settings.isolated) {
    std::vector<Mount> mounts;
    for (const fs::path& folder : settings.mounts) mounts.push_back({folder, folder});
    mounts.insert(mounts.end(), command.mounts.begin(), command.mounts.end());
    if (geteuid() == 0) {
      handover.emplace(mounts);
      for (const Pipe* pipe : {&input, &out, &err}) handover->share(pipe->read_end);
    }
    append(child.argv, bubblewrap(command, mounts));
    child.descriptors.push_back(info.write_end.get());
    for (const auto& file : kMadeUpFiles)
      child.descriptors.push_back(files.emplace_back(pipe_holding(file.second)).get());
  } else {
    for (const auto& [name, value] : command.environment)
      child.environment.push_back(name + "=" + value);
  }
  append(child.argv, kernel_limits(command, settings.isolated));
  append(child.argv, command.argv);
  const bool has_fixed_addresses = command.environment.contains("CRS_FIXED_ADDRESSES");
  child.before_exec = [&] {
    if (has_fixed_addresses) personality(ADDR_NO_RANDOMIZE);
    yield_to_others(settings.background);
    if (settings.isolated) leave_keyring();
    return !handover || handover->enter();
  };
  return {std::make_unique<Child>(child),
          command.keep_input ? non_blocking(std::move(input.write_end)) : OwnedFd(),
          non_blocking(std::move(out.read_end)),
          non_blocking(std::move(err.read_end)),
          non_blocking(std::move(info.read_end)),
          std::move(lifeline.write_end)};
}

bool is_launch_failure(int code, std::string_view err) {
  if (code == 1) return err.starts_with("bwrap: ");
  return (code == 126 || code == 127) &&
         (err.starts_with("prlimit: ") || err.starts_with(kGuardName));
}

}  // namespace crs::host::sandbox
