#include "services/sandbox/sandbox.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>

#include <crs/toolkit/text.hpp>
#include <csignal>
#include <list>

#include "services/sandbox/process.hpp"
#include "services/sandbox/request.hpp"

struct crs_process {
  std::unique_ptr<crs::host::sandbox::Process> process;
  std::function<void()> forget;
};

namespace crs::host {
namespace {

std::string remedy_for(const std::string& reason) {
  if (contains(reason, "not in PATH")) return "Install the package bubblewrap.";
  if (contains(reason, "Unknown option")) return "Install bubblewrap 0.8 or later.";
  return "It needs user namespaces: see the sysctls user.max_user_namespaces and "
         "kernel.apparmor_restrict_unprivileged_userns, or start the container with --privileged.";
}

}  // namespace

struct Sandbox::State {
  SandboxSettings settings;
  std::mutex mutex;
  std::list<crs_process> processes;
};

Sandbox::Sandbox(SandboxSettings settings) : state_(std::make_unique<State>()) {
  state_->settings = std::move(settings);
  std::signal(SIGPIPE, SIG_IGN);  // A command may close its input while we write to it.
  // Every command leaves two orphans, and the first process of a container may never reap them.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

Sandbox::~Sandbox() = default;

crs_process_t* Sandbox::start(const crs_command_t& command) {
  State* const state = state_.get();
  auto process =
      std::make_unique<sandbox::Process>(sandbox::read_command(command), state->settings);
  const std::lock_guard lock(state->mutex);
  const auto entry = state->processes.emplace(state->processes.end());
  entry->process = std::move(process);
  entry->forget = [state, entry] {
    const std::lock_guard erasing(state->mutex);
    state->processes.erase(entry);
  };
  return &*entry;
}

bool Sandbox::write(crs_process_t* process, const void* data, uint64_t bytes) noexcept {
  return process && process->process->write(data, bytes);
}

const crs_update_t* Sandbox::poll(crs_process_t* process, double seconds) noexcept {
  return process ? &process->process->poll(seconds) : nullptr;
}

void Sandbox::release(crs_process_t* process) noexcept {
  if (!process) return;
  process->process.reset();
  std::exchange(process->forget, {})();
}

std::string sandbox_problem() {
  const char* const argv[] = {"true", nullptr};
  Sandbox trial({});
  crs_process_t* process =
      trial.start({.size = sizeof(crs_command_t), .argv = argv, .seconds = 60});
  const crs_update_t* update = Sandbox::poll(process, 1);
  while (update->state == CRS_PROCESS_RUNNING) update = Sandbox::poll(process, 1);
  if (update->state == CRS_PROCESS_EXITED && update->code == 0) return "";
  return fmt::format("a program in the sandbox {}. {}", update->reason, remedy_for(update->reason));
}

}  // namespace crs::host
