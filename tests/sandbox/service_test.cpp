// The sandbox service as a well-meaning command meets it.
#include <sys/wait.h>

#include <atomic>
#include <crs/sandbox.hpp>
#include <csignal>
#include <thread>

#include "base/child.hpp"
#include "services/sandbox/sandbox.hpp"
#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::host {
namespace {

crs_process_t* start(Sandbox& sandbox, const std::vector<std::string>& words,
                     crs_command_t command = {}) {
  const auto argv = detail::list_of(words);
  command.size = sizeof command;
  command.argv = argv.data();
  return sandbox.start(command);
}

Outcome finish(crs_process_t* process) {
  Outcome outcome;
  while (outcome.state == CRS_PROCESS_RUNNING) {
    const crs_update_t& update = *Sandbox::poll(process, 1);
    outcome.out.append(update.out, update.out_bytes);
    outcome.err.append(update.err, update.err_bytes);
    outcome.state = update.state;
    outcome.code = update.code;
    outcome.reason = update.reason;
  }
  Sandbox::release(process);
  return outcome;
}

size_t open_descriptors() { return std::distance(fs::directory_iterator("/proc/self/fd"), {}); }

TEST_CASE("the sandbox works here") { CHECK(sandbox_problem() == ""); }

TEST_CASE("a command gives its output, its status and its signal") {
  Sandbox sandbox({.isolated = GENERATE(true, false)});
  const Pairs environment{{"WORD", "two words"}};
  auto variables = detail::list_of(environment);
  const Outcome outcome =
      finish(start(sandbox, {"sh", "-c", "echo $WORD; pwd; cat; echo no >/dev/stderr; exit 7"},
                   {.environment = variables.get(), .folder = "/usr"}));
  CHECK(outcome.exited());
  CHECK(outcome.code == 7);
  CHECK(outcome.out == "two words\n/usr\n");
  CHECK(outcome.err == "no\n");

  const Outcome crashed = finish(start(sandbox, {"sh", "-c", "kill -SEGV $$"}));
  CHECK(crashed.code == 128 + SIGSEGV);
  CHECK(crashed.reason == "was killed by SIGSEGV");
}

TEST_CASE("a command may ask for the same addresses in every run") {
  Sandbox sandbox({.isolated = GENERATE(true, false)});
  const Pairs environment{{"CRS_FIXED_ADDRESSES", "1"}};
  auto variables = detail::list_of(environment);
  const auto stack = [&](crs_command_t command) {
    return finish(start(sandbox, {"grep", "stack", "/proc/self/maps"}, command)).out;
  };
  SKIP_UNLESS(stack({}) != stack({}), "this machine does not randomise addresses");
  CHECK(stack({.environment = variables.get()}) == stack({.environment = variables.get()}));
}

TEST_CASE("what cannot be started says so") {
  Sandbox sandbox({.isolated = GENERATE(true, false)});
  const Outcome missing = finish(start(sandbox, {"no-such-program"}));
  CHECK(missing.state == CRS_PROCESS_NOT_STARTED);
  CHECK_CONTAINS(missing.reason, "no-such-program: No such file");
  CHECK(finish(start(sandbox, {"true"}, {.folder = "/gone"})).state == CRS_PROCESS_NOT_STARTED);
  CHECK(finish(start(sandbox, {"sh", "-c", "no-such-program"})).exited());

  CHECK_THROWS_WITH(start(sandbox, {}), "a command needs a program in argv[0]");
  const crs_mount_t mount{sizeof mount, false, "relative", "/in"};
  const crs_mount_t* const mounts[] = {&mount, nullptr};
  CHECK_THROWS_AS(start(sandbox, {"true"}, {.mounts = mounts}), Error);
}

TEST_CASE("megabytes pass in both directions without a deadlock") {
  Sandbox sandbox({});
  crs_process_t* process = start(sandbox, {"cat"}, {.keep_input = true});
  const std::string bytes = std::string(5 << 20, 'x') + std::string("\0end", 4);
  CHECK(Sandbox::write(process, bytes.data(), bytes.size()));
  CHECK(Sandbox::write(process, nullptr, 0));
  CHECK_FALSE(Sandbox::write(process, "late", 4));
  CHECK(sha256(finish(process).out) == sha256(bytes));
}

TEST_CASE("a command outlives the thread that started it") {
  Sandbox sandbox({});
  crs_process_t* process = nullptr;
  std::thread([&] {
    process = start(sandbox, {"sh", "-c", "echo up; cat"}, {.keep_input = true});
    Sandbox::poll(process, 60);
  }).join();
  Sandbox::write(process, "alive", 5);
  Sandbox::write(process, nullptr, 0);
  CHECK(finish(process).out == "alive");
}

TEST_CASE("time limits and stop requests end a command") {
  std::atomic<bool> stop = false;
  Sandbox sandbox({.should_stop = [&] { return stop.load(); }});
  CHECK(finish(start(sandbox, {"sleep", "100"}, {.seconds = 0.1})).reason ==
        "ran past its limit of 0.1 s");
  stop = true;
  CHECK(finish(start(sandbox, {"sleep", "100"})).state == CRS_PROCESS_STOPPED);
}

TEST_CASE("files and the user's folders can be mounted") {
  const test::Workspace work;
  work.write("extra/a", "folder ");
  work.write("b", "file");
  Sandbox sandbox({.mounts = {work / "extra"}});
  const std::string file = work / "b";
  const crs_mount_t mount{sizeof mount, false, file.c_str(), "/deep/in/b"};
  const crs_mount_t* const mounts[] = {&mount, nullptr};
  const Outcome outcome =
      finish(start(sandbox, {"cat", work / "extra/a", "/deep/in/b"}, {.mounts = mounts}));
  CHECK(outcome.out == "folder file");
}

TEST_CASE("a mount point behind a planted link is refused") {
  const test::Workspace work;
  work.shell("mkdir -p tree/real elsewhere; ln -s ../elsewhere tree/link");
  const std::string tree = work / "tree";
  Sandbox sandbox({});
  const auto mount_at = [&](const char* inside) {
    const crs_mount_t outer{sizeof outer, true, tree.c_str(), "/src"};
    const crs_mount_t inner{sizeof inner, false, "/usr/bin", inside};
    const crs_mount_t* const mounts[] = {&outer, &inner, nullptr};
    return finish(start(sandbox, {"true"}, {.mounts = mounts}));
  };
  CHECK(mount_at("/src/real/new").ok());
  CHECK_THROWS_WITH(mount_at("/src/link/new"),
                    "cannot mount at /src/link/new: it is behind a symbolic link");
}

TEST_CASE("commands on several threads leave no descriptor or zombie behind") {
  const auto run_some = [] {
    Sandbox sandbox({});
    std::atomic<int> succeeded = 0;
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads)
      thread = std::jthread([&] {
        succeeded += finish(start(sandbox, {"true"})).ok();
        start(sandbox, {"sleep", "100"});
      });
    threads.clear();
    return succeeded.load();
  };
  CHECK(run_some() == 4);
  const size_t before = open_descriptors();
  CHECK(run_some() == 4);
  CHECK(open_descriptors() == before);
  CHECK(waitpid(-1, nullptr, WNOHANG) <= 0);
}

TEST_CASE("a child tells a signal from an exit, and gets only its own descriptors") {
  CHECK(WIFSIGNALED(Child({.argv = {"sh", "-c", "kill -SEGV $$"}}).wait()));
  CHECK(Child({.argv = {"sh", "-c", "exit 11"}}).wait() == W_EXITCODE(11, 0));
  CHECK_FALSE(Child({.argv = {"sleep", "100"}}).wait_for(0.01));
  CHECK_THROWS_WITH(Child({.argv = {"/gone"}}), "cannot start /gone: No such file or directory");

  const OwnedFd inheritable(dup(0));
  const std::string script = "test -e /proc/self/fd/" + std::to_string(inheritable.get());
  CHECK(Child({.argv = {"sh", "-c", script}}).wait() == W_EXITCODE(1, 0));
}

}  // namespace
}  // namespace crs::host
