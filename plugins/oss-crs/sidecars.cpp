#include "sidecars.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <crs/toolkit/text.hpp>
#include <csignal>
#include <cstring>
#include <thread>

#include "exchange.hpp"

namespace crs::oss {
namespace {

fs::path find_libcrs() {
  const std::string folders = variable("PATH");
  for (const fs::path folder : split(folders, ':'))
    if (folder.is_absolute() && access((folder / "libCRS").c_str(), X_OK) == 0)
      return folder / "libCRS";
  return {};
}

pid_t start(std::vector<std::string> words, const fs::path& log) {
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error) throw Error("cannot start " + words[0] + ": " + std::strerror(error));
  return child;
}

/// libCRS has time limits of its own.
int wait_for(const Task& task, pid_t child) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (task.should_stop()) kill(child, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  task.throw_if_stopped();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

std::string why_no_sidecars() {
  if (variable("BUILDER_MODULE").empty()) return "BUILDER_MODULE is not set";
  return find_libcrs().empty() ? "libCRS is not in PATH" : "";
}

Response ask_sidecar(const Task& task, const std::string& command, std::string_view bytes,
                     const std::vector<std::string>& options) {
  const TemporaryFolder folder(task.scratch());
  write_file(folder / "input", bytes);
  std::vector<std::string> argv{find_libcrs(), command, folder / "input", folder / "response"};
  argv.insert(argv.end(), options.begin(), options.end());
  Response response;
  response.status = wait_for(task, start(std::move(argv), folder / "log"));
  response.has_exit_code = fs::exists(folder / "response/exit_code");
  response.rebuild_id = trim(read_inside(folder.path(), "response/rebuild_id").value_or(""));
  for (const char* log : {"log", "response/stdout.log", "response/stderr.log"})
    response.log += read_inside(folder.path(), log).value_or("");
  return response;
}

}  // namespace crs::oss
