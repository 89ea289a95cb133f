#include "interpreter.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <crs/toolkit/text.hpp>
#include <csignal>
#include <fstream>

namespace crs::python {
namespace {

constexpr int kChannel = 100;

/// Of the environment that a line "# crs: venv FOLDER" names, or else of .venv beside the script.
std::string python_for(const fs::path& script) {
  constexpr std::string_view kMark = "# crs: venv ";
  const std::string text = read_file(script);
  for (const std::string_view line : lines_of(without_bom(text))) {
    if (!line.starts_with(kMark)) continue;
    const fs::path python = script.parent_path() / trim(line.substr(kMark.size())) / "bin/python";
    if (fs::exists(python)) return python;
    throw Error(fmt::format("its virtual environment has no {}. Make it with `python3 -m venv`",
                            python.native()));
  }
  const fs::path beside = script.parent_path() / ".venv/bin/python";
  return fs::exists(beside) ? beside : "python3";
}

/// This file is lib/crs/plugins/bridges/py.so.
fs::path module_folder() {
  Dl_info own{};
  dladdr(&kChannel, &own);
  return (fs::path(own.dli_fname).parent_path() / "../../../../share/crs/python")
      .lexically_normal();
}

}  // namespace

Interpreter::Interpreter(const fs::path& script) {
  const std::string python = python_for(script), folder = module_folder();
  const char* start = "import sys; sys.path[0] = sys.argv[1]; from crs._worker import main; main()";
  const char* argv[] = {python.c_str(), "-B", "-c", start, folder.c_str(), script.c_str(), nullptr};
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 || (pid_ = fork()) < 0)
    throw Error("cannot start Python");
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(ends[1], kChannel);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp(argv[0], const_cast<char**>(argv));
    _exit(127);
  }
  close(ends[1]);
  socket_ = ends[0];
}

Interpreter::~Interpreter() {
  close(socket_);
  if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
}

void Interpreter::send(const json::value& message) const {
  const std::string line = compact_json(message) + "\n";
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t count = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;  // The next receive says why.
    rest.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

json::value Interpreter::receive(const std::function<void()>& while_waiting) {
  while (!received_.ends_with('\n')) {
    pollfd waited{socket_, POLLIN, 0};
    if (poll(&waited, 1, 100) <= 0) {
      while_waiting();
      continue;
    }
    char block[1 << 16];
    if (const ssize_t count = read(socket_, block, sizeof block); count > 0) {
      received_.append(block, count);
      continue;
    }
    int status = 0;
    waitpid(std::exchange(pid_, -1), &status, 0);
    if (WIFSIGNALED(status)) throw Error(fmt::format("Python died of signal {}", WTERMSIG(status)));
    throw Error(WEXITSTATUS(status) == 127
                    ? "python3 is not installed"
                    : fmt::format("Python exited with status {}", WEXITSTATUS(status)));
  }
  return parse_json(std::exchange(received_, {}), "Python's message");
}

uint64_t Interpreter::resident_mb() const {
  uint64_t mapped = 0, resident = 0, shared = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid_)) >> mapped >> resident >> shared;
  return (resident - shared) * getpagesize() >> 20;
}

}  // namespace crs::python
