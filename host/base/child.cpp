#include "base/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cmath>
#include <crs/task.hpp>
#include <crs/toolkit/text.hpp>
#include <csignal>
#include <cstring>
#include <future>
#include <thread>

// Boost.Process 1.81 needs these two first.
#include <boost/optional.hpp>
#include <boost/type_traits.hpp>
#define BOOST_PROCESS_USE_STD_FS
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/process/v2/process.hpp>

#include "base/clock.hpp"

namespace crs::host {
namespace {

namespace asio = boost::asio;
using Launcher = boost::process::v2::posix::default_launcher;
using ErrorCode = boost::system::error_code;

[[noreturn]] void fail(const std::string& program, int error) {
  throw Error(fmt::format("cannot start {}: {}", program, std::strerror(error)));
}

/// The Boost.Process initializer that gives a child what its settings ask for.
class Setup {
 public:
  Setup(const ChildSettings& settings, int report)
      : settings_(settings),
        count_(std::max(3, static_cast<int>(settings.descriptors.size()))),
        environment_(detail::list_of(settings.environment)),
        report_(copy_aside(report)) {
    const OwnedFd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
    std::vector<int> given = settings.descriptors;
    given.resize(count_, -1);
    for (const int fd : given) sources_.push_back(copy_aside(fd < 0 ? nothing.get() : fd));
  }

  ErrorCode on_setup(Launcher& launcher, const fs::path&, const char* const*&) {
    launcher.env = environment_.data();
    for (int fd = 3; fd < count_; ++fd) launcher.fd_whitelist.push_back(fd);
    launcher.fd_whitelist.push_back(report_.get());
    return {};
  }

  ErrorCode on_exec_setup(Launcher&, const fs::path&, const char* const*&) {
    if (!prepare()) give_up(errno);
    return {};
  }

  void on_exec_error(Launcher&, const fs::path&, const char* const*&, const ErrorCode& error) {
    give_up(error.value());
  }

 private:
  /// A copy that numbering the child's descriptors cannot overwrite.
  OwnedFd copy_aside(int fd) const {
    OwnedFd copy(fcntl(fd, F_DUPFD_CLOEXEC, count_));
    if (copy.get() < 0) fail(settings_.argv[0], errno);
    return copy;
  }

  bool prepare() const {
    for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
    if (setsid() < 0) return false;
    if (settings_.before_exec && !settings_.before_exec()) return false;
    // After before_exec, because a change of user clears the death signal.
    if (prctl(PR_SET_PDEATHSIG, settings_.death_signal) || getppid() != parent_) return false;
    for (int fd = 0; fd < count_; ++fd)
      if (dup2(sources_[fd].get(), fd) < 0) return false;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    // Before 1.88, the launcher's own closing misses low descriptors.
    return close_range(count_, ~0U, CLOSE_RANGE_CLOEXEC) == 0;
  }

  /// The launcher's own way out would run our exit handlers, and its pipe may be overwritten.
  [[noreturn]] void give_up(int error) const {
    write_all(report_.get(), {reinterpret_cast<const char*>(&error), sizeof error});
    _exit(127);
  }

  const ChildSettings& settings_;
  const pid_t parent_ = getpid();
  const int count_;
  std::vector<const char*> environment_;
  OwnedFd report_;
  std::vector<OwnedFd> sources_;
};

pid_t launch(const ChildSettings& settings) {
  const std::string& name = settings.argv.at(0);
  const auto program = contains(name, "/") ? fs::path(name) : find_in_path(name);
  if (!program) throw Error(fmt::format("cannot start {}: it is not in PATH", name));
  const std::vector<std::string> arguments(settings.argv.begin() + 1, settings.argv.end());

  Pipe report;
  asio::io_context context;
  Launcher launcher;
  ErrorCode failure;
  launcher(context.get_executor(), failure, *program, arguments,
           Setup(settings, report.write_end.get()))
      .detach();
  report.write_end = {};
  int error = failure.value();
  while (read(report.read_end.get(), &error, sizeof error) < 0 && errno == EINTR) {
  }
  if (error == 0) return launcher.pid;
  if (launcher.pid > 0) waitpid(launcher.pid, nullptr, 0);
  fail(name, error);
}

/// The kernel sends the death signal when the parent *thread* ends, so this one never does. It
/// takes no signals, which leaves them to the threads that expect them.
asio::io_context* start_lasting_thread() {
  auto* context = new asio::io_context;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread([context, work = asio::make_work_guard(*context)] { context->run(); }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return context;
}

pid_t launch_from_lasting_thread(const ChildSettings& settings) {
  static asio::io_context* const context = start_lasting_thread();
  std::packaged_task<pid_t()> task([&] { return launch(settings); });
  std::future<pid_t> pid = task.get_future();
  asio::post(*context, [job = std::move(task)]() mutable { job(); });
  return pid.get();
}

}  // namespace

Child::Child(const ChildSettings& settings)
    : pid_(launch_from_lasting_thread(settings)), pidfd_(open_pidfd(pid_)) {
  if (pidfd_.get() >= 0) return;
  const int error = errno;
  kill();
  waitpid(pid_, nullptr, 0);
  fail(settings.argv[0], error);
}

Child::~Child() {
  kill();
  // The whole group, because a subreaper inherits its orphans.
  while (waitpid(-pid_, nullptr, 0) > 0 || errno == EINTR) {
  }
}

void Child::signal(int number) const { killpg(pid_, number); }
void Child::kill() const { signal(SIGKILL); }

int Child::wait() const {
  siginfo_t info{};
  while (waitid(P_PID, pid_, &info, WEXITED | WNOWAIT) < 0 && errno == EINTR) {
  }
  return info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
}

std::optional<int> Child::wait_for(double seconds) const {
  if (!wait_readable(pidfd(), seconds)) return std::nullopt;
  return wait();
}

Pipe::Pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    throw Error(fmt::format("cannot make a pipe: {}", std::strerror(errno)));
  read_end = OwnedFd(ends[0]);
  write_end = OwnedFd(ends[1]);
}

std::optional<fs::path> find_in_path(const std::string& name) {
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders ? folders : "/usr/bin:/bin", ':')) {
    fs::path path = fs::path(folder) / name;
    if (path.is_absolute() && access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path))
      return path;
  }
  return std::nullopt;
}

std::vector<std::string> own_environment() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable; ++variable) variables.emplace_back(*variable);
  return variables;
}

OwnedFd open_pidfd(pid_t pid) { return OwnedFd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

bool wait_readable(int fd, double seconds) {
  const double deadline = now() + seconds;
  pollfd wanted{fd, POLLIN, 0};
  do {
    const double milliseconds = std::clamp(std::ceil((deadline - now()) * 1000), 0.0, 1e9);
    if (poll(&wanted, 1, static_cast<int>(milliseconds)) > 0) return true;
  } while (now() < deadline);
  return false;
}

}  // namespace crs::host
