// Commands that try to get out or to use up the machine, as root and as an ordinary user. Each is
// bounded, so that a guard that fails can do no harm.
#include <fmt/format.h>

#include "support/catch.hpp"
#include "support/listener.hpp"
#include "support/program.hpp"
#include "support/users.hpp"

namespace crs::host {
namespace {

using test::users;

/// A user's home with a secret, and the folders /src and /out below a private one.
class Home : public test::Workspace {
 public:
  explicit Home(uid_t user) : prefix_(test::as_user(user)) {
    write("secret", "a secret");
    write("private/src/code.c", "original");
    fs::create_directory(*this / "private/out");
    fs::copy_file(test::build_dir() / "tests/sandbox/sandbox-driver", *this / "driver");
    shell(test::make_private_to(user));
  }

  std::string command(const json::object& request) const {
    return fmt::format("HOME=$PWD TOKEN=secret {}./driver {} 9<secret", prefix_,
                       shell_quote(compact_json(request)));
  }

  json::value run(const json::object& request) const {
    return parse_json(shell(command(request)).out);
  }

 private:
  std::string prefix_;
};

/// Shell text that waits for a condition, for a minute at most.
std::string wait_until(const std::string& condition) {
  return fmt::format("for i in $(seq 3000); do {} && break; sleep 0.02; done", condition);
}

// A lock on /out/alive is held for as long as any of the command's processes lives.
constexpr const char* kHoldLock = "exec 8>/out/alive; flock 8; touch /out/up; ";
constexpr const char* kLockIsFree = "flock -w 60 private/out/alive true";

constexpr const char* kAllocateWithoutMainThread = R"sh(python3 -c '
import ctypes, threading, time
def hold(): time.sleep(0.2); block = b"x" * 60_000_000; time.sleep(100)
threading.Thread(target=hold).start()
ctypes.CDLL(None).pthread_exit(0)')sh";

TEST_CASE("a command sees nothing of the user, and writes only to its own folders") {
  const Home home(GENERATE(from_range(users())));
  const std::string script = fmt::format(R"(
    for path in {0}/escaped /src/code.c /src/new; do echo changed >$path && echo "wrote $path"; done
    for path in / /usr /etc/passwd /dev; do test -w $path && echo "may write $path"; done
    cat {0}/secret ~/secret /proc/$PPID/root{0}/secret /proc/{{self,$PPID}}/fd/9
    grep -a -o TOKEN /proc/{{self,$PPID}}/environ
    grep -o planted-key /proc/keys
    chmod u+r /dev/null && echo "owns a device"
    mount -o remount,rw /src && echo remounted
    unshare -U true && echo "made a namespace"
    grep '^Cap[EPBA]' /proc/self/status | grep -v 0000000000000000
    cp /src/code.c /out/copy && cat /out/copy)",
                                         home.path().string());
  CHECK(text_at(home.run({{"script", script}}), "out") == "original");
  CHECK(home.read("private/src/code.c") == "original");
  CHECK(home.read("private/out/copy") == "original");
  CHECK_FALSE(home.has("escaped"));
  CHECK(home.shell("stat -c %u secret private/out/copy | uniq | wc -l").out == "1\n");
}

TEST_CASE("root is confined too on a file system that cannot map IDs") {
  const Home home(geteuid());
  SKIP_UNLESS(geteuid() == 0 && home.shell("unshare -m true").status == 0, "needs root");
  const std::string script = R"(
    chmod u+r /dev/null && echo "owns a device"
    test -w /proc/sys/kernel/core_pattern && echo "may change the kernel"
    grep '^Cap[EPBA]' /proc/self/status | grep -v 0000000000000000
    cp /src/code.c /out/copy && cat /out/copy
    for i in {1..100}; do sleep 100 & done; wait)";
  home.write("run", "mount -t ramfs none private/out && " +
                        home.command({{"script", script}, {"processes", 20}}));
  const json::value outcome = parse_json(home.shell("unshare -m bash run").out);
  CHECK(text_at(outcome, "out") == "original");
  CHECK_CONTAINS(text_at(outcome, "reason"), "20 processes");
}

TEST_CASE("a command cannot reach a listener on the loopback interface") {
  const Home home(GENERATE(from_range(users())));
  const test::Listener listener;
  const std::string script = fmt::format("echo >/dev/tcp/127.0.0.1/{}", listener.port());

  CHECK_CONTAINS(text_at(home.run({{"script", script}}), "err"), "Connection refused");
  CHECK_FALSE(listener.was_reached());
  home.run({{"script", script}, {"isolated", false}});
  CHECK(listener.was_reached());
}

TEST_CASE("a command that passes a limit is killed and reported while nobody polls") {
  const Home home(GENERATE(from_range(users())));
  const auto [limit, attack, reason] = GENERATE(table<const char*, const char*, const char*>({
      {"processes", "for i in {1..100}; do setsid sleep 100 & done", "20 processes"},
      {"memory_mb", "printf -v text %60000000s", "20 MB of memory"},
      {"memory_mb", "for i in 1 2 3 4 5 6; do (printf -v x %8000000s; sleep 100; :) & done",
       "20 MB of memory"},
      {"memory_mb", kAllocateWithoutMainThread, "20 MB of memory"},
      {"output_mb", "head -c 60M /dev/zero", "20 MB of output"},
      {"disk_mb", "head -c 60M /dev/zero >/out/big", "20 MB of disk"},
      {"disk_mb", "head -c 60M /dev/zero >/tmp/big", "20 MB of disk"},
      {"disk_mb", "exec 7>/out/gone; rm /out/gone; head -c 60M /dev/zero >&7", "20 MB of disk"},
      {"disk_mb",
       "mkdir -m 300 /out/hidden; for i in 1 2 3; do head -c 9M /dev/zero >/out/hidden/$i; done",
       "20 MB of disk"},
      {"disk_mb", "cd /out && touch {1..6000}", "20 MB of disk"},
  }));
  INFO(attack);
  home.write("hold", "");
  const std::string script = fmt::format("{}{}; sleep 100; :", kHoldLock, attack);
  const test::Result result = home.shell(fmt::format(
      "{} & {}; {}; echo $? >freed; rm hold; wait", home.command({{"script", script}, {limit, 20}}),
      wait_until("test -e private/out/up"), kLockIsFree));
  CHECK(home.read("freed") == "0\n");
  const json::value outcome = parse_json(result.out);
  CHECK_CONTAINS(text_at(outcome, "reason"), reason);
  CHECK_CONTAINS(text_at(outcome, "warnings"), reason);
  CHECK(integer_at(outcome, "out_bytes") <= 20 << 20);
}

TEST_CASE("the kernel itself refuses processes past the limit") {
  const Home home(GENERATE(from_range(users())));
  SKIP_UNLESS(text_at(home.run({{"script", "cat /proc/self/mountinfo"}}), "out").find("idmapped") !=
                      std::string::npos ||
                  home.shell("stat -c %u secret").out != "0\n",
              "root stays root on a file system without ID-mapped mounts");
  // The script lowers its own limit, so that it meets the kernel's refusal before the watcher's.
  const json::value outcome = home.run(
      {{"script",
        "ulimit -Hu; ulimit -u 8; exec sh -c 'for i in 1 2 3 4 5 6 7 8 9; do sleep 9 & done'"},
       {"processes", 20}});
  CHECK(text_at(outcome, "out") == "36\n");
  CHECK_CONTAINS(text_at(outcome, "err"), "Cannot fork");
}

TEST_CASE("what a command leaves is readable, deletable and not set-id") {
  const Home home(GENERATE(from_range(users())));
  const json::value outcome = home.run({{"script", fmt::format(R"(
    cd /out || exit; mkdir locked; echo text >locked/file; cp /bin/true locked/program
    ln -s {0}/secret link; ln -s {0}/private/src folder-link
    chmod 6755 locked/program; chmod 0 locked/file locked
    mkdir -p $(printf 'd/%.0s' {{1..450}}))",
                                                               home.path().string())}});
  CHECK(home.shell("cd private/out; stat -c %a locked locked/file locked/program").out ==
        "700\n400\n755\n");
  CHECK(home.shell("find private/out -mindepth 202").out.empty());
  CHECK_CONTAINS(text_at(outcome, "reason"), "of disk");
  CHECK(home.shell("stat -c %a secret private/src").out == "600\n700\n");
}

TEST_CASE("no process is left when the command ends or its worker is killed") {
  const Home home(GENERATE(from_range(users())));
  const std::string daemon = std::string(kHoldLock) + "(setsid sleep 100 &)";
  home.run({{"script", daemon}});
  CHECK(home.shell("flock -n private/out/alive true && rm private/out/up").status == 0);

  const auto survives_kill = [&](const json::object& request) {
    return home.shell(fmt::format("{} & {}; kill -KILL $!; {} && rm private/out/up",
                                  home.command(request), wait_until("test -e private/out/up"),
                                  kLockIsFree))
               .status != 0;
  };
  CHECK_FALSE(survives_kill({{"script", daemon + "; sleep 100"}}));
  const std::string bare = replace_all(kHoldLock, "/out", (home / "private/out").string());
  CHECK_FALSE(survives_kill({{"script", bare + "sleep 100 & sleep 100"}, {"isolated", false}}));
}

TEST_CASE("a background command has a low priority, also among sessions") {
  const Home home(GENERATE(from_range(users())));
  const std::string script =
      wait_until("{ ! test -e /proc/self/autogroup || grep -q 'nice 2' /proc/self/autogroup; }") +
      "; test $i -lt 3000 && test $(nice) -ge 2";
  CHECK(text_at(home.run({{"script", script}, {"background", true}}), "reason") ==
        "exited with status 0");
}

}  // namespace
}  // namespace crs::host
