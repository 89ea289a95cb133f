// Stands in for a worker, so that tests can use the sandbox as another user and kill its owner.
//   sandbox-driver JSON    Runs `script` with the other members as settings; prints the outcome.
#include <fmt/format.h>
#include <linux/keyctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <crs/toolkit/json.hpp>
#include <thread>

#include "services/sandbox/sandbox.hpp"

namespace crs::host {
namespace {

crs_process_t* start(Sandbox& sandbox, const json::value& request) {
  const std::string script = text_at(request, "script");
  const std::string writable = fs::absolute("private/out");
  const std::string readable = fs::absolute("private/src");
  const char* const argv[] = {"bash", "-c", script.c_str(), nullptr};
  detail::List<crs_mount_t> mounts;
  mounts.add({sizeof(crs_mount_t), true, writable.c_str(), "/out"});
  mounts.add({sizeof(crs_mount_t), false, readable.c_str(), "/src"});
  const auto limit = [&](const char* name) { return uint32_t(integer_at(request, name)); };
  return sandbox.start({.size = sizeof(crs_command_t),
                        .argv = argv,
                        .mounts = mounts.get(),
                        .seconds = number_at(request, "seconds", 120),
                        .memory_mb = limit("memory_mb"),
                        .processes = limit("processes"),
                        .disk_mb = limit("disk_mb"),
                        .output_mb = limit("output_mb")});
}

/// A key in a new keyring, which /proc/keys lists only for processes that inherit the keyring.
void plant_key() {
  constexpr unsigned kPossessorOnly = 0x3f000000;
  if (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr) < 0) return;
  const long key = syscall(SYS_add_key, "user", "planted-key", "x", 1, KEY_SPEC_SESSION_KEYRING);
  syscall(SYS_keyctl, KEYCTL_SETPERM, key, kPossessorOnly);
}

json::object run(const json::value& request) {
  plant_key();
  std::string warnings;
  Sandbox sandbox({.isolated = flag_at(request, "isolated", true),
                   .background = flag_at(request, "background"),
                   .warn = [&](const std::string& text) { warnings += text; }});
  crs_process_t* process = start(sandbox, request);
  // Lets a test see what happens while nobody polls.
  while (fs::exists("hold")) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  std::string out;
  std::string err;
  const crs_update_t* update = nullptr;
  do {
    update = Sandbox::poll(process, 1);
    out.append(update->out, update->out_bytes);
    err.append(update->err, update->err_bytes);
  } while (update->state == CRS_PROCESS_RUNNING);
  return {{"state", update->state},     {"code", update->code},       {"reason", update->reason},
          {"out", out.substr(0, 9000)}, {"err", err.substr(0, 9000)}, {"out_bytes", out.size()},
          {"warnings", warnings}};
}

}  // namespace
}  // namespace crs::host

int main(int, char** argv) try {
  fmt::print("{}", crs::pretty_json(crs::host::run(crs::parse_json(argv[1]))));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
