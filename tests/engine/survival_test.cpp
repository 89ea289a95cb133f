#include <fmt/format.h>

#include <random>
#include <set>

#include "toy_run.hpp"

using namespace crs;
using namespace crs::test;

namespace {

std::string many_words(int count) {
  std::string words;
  for (int i = 0; i < count; ++i) words += fmt::format("w{} ", i);
  return words;
}

/// The processes whose working folder is the workspace: workers inherit it.
std::string leftovers(const Workspace& workspace) {
  return workspace
      .shell(R"sh(here=$PWD; cd /
    for try in $(seq 100); do
      left=$(find /proc/[0-9]*/cwd -maxdepth 0 -lname "$here" 2>/dev/null | sed s/cwd/comm/ | xargs -r grep -lx crs 2>/dev/null)
      [ -z "$left" ] && break; sleep 0.05
    done; printf %s "$left")sh")
      .out;
}

}  // namespace

TEST_CASE(
    "after SIGKILL at 100 random moments, the same command finishes and redoes no finished task") {
  const ToyRun toy;
  toy.write("target/words.txt", many_words(24));
  const Words options{"--json", "--jobs",          "2",     "--no-sandbox",
                      "--set",  "toy.delay=0.008", "--set", "toy.padding=17000"};
  const auto start = std::chrono::steady_clock::now();
  REQUIRE(toy.run(options, "whole").status == 0);
  const std::chrono::duration<double> length = std::chrono::steady_clock::now() - start;

  std::mt19937 dice(1);
  size_t cut_in_the_middle = 0;
  for (int trial = 0; trial < 100; ++trial) {
    fs::remove_all(toy / "out");
    const double moment = std::uniform_real_distribution(0.0, length.count())(dice);
    INFO("killed after " << moment << " s");
    const Result killed =
        toy.shell(fmt::format("{} & sleep {:.4f}; kill -KILL $!; wait", toy.line(options), moment));
    REQUIRE(leftovers(toy).empty());
    const Result resumed = toy.run(options);
    INFO(resumed.out << resumed.err);
    REQUIRE(resumed.status == 0);
    REQUIRE(!contains(resumed.out, "warning"));

    std::set<std::string> finished;
    int64_t shouted = 0;
    for (const json::value& task : events_in(killed.out + "\n" + resumed.out, "task")) {
      REQUIRE(finished.insert(text_at(task, "task")).second);
      if (text_at(task, "step") == "toy.shout") shouted += integer_at(task, "outputs");
    }
    REQUIRE(shouted <= 24 + 6);  // Only the two batches under way may have begun before.
    REQUIRE(toy.shell("diff -r -x .crs whole out").status == 0);
    if (!events_in(killed.out, "task").empty() && !events_in(resumed.out, "task").empty())
      ++cut_in_the_middle;
  }
  CHECK(cut_in_the_middle > 0);
}

TEST_CASE("a full disk gives a clear error and a run that resumes") {
  const ToyRun toy;
  SKIP_UNLESS(toy.shell("mkdir disk && unshare -rm mount -t tmpfs none disk").status == 0,
              "no private mounts here");
  toy.write("target/words.txt", many_words(30));
  const int kilobytes = GENERATE(40, 300, 1500, 4500);
  const std::string command = toy.line({"--no-sandbox", "--set", "toy.padding=100000"}, "disk/out");
  toy.write("script",
            fmt::format("mount -t tmpfs -o size={}k none disk\n{} 2> first; echo $? >> first\n"
                        "mount -o remount,size=64m disk\n{} && cp -r disk/out out",
                        kilobytes, command, command));
  const Result result = toy.shell("unshare -rm bash script");
  INFO(kilobytes << " KB\n" << result.err);
  CHECK_CONTAINS(toy.read("first"), "The disk is full");
  CHECK(toy.read("first").ends_with("3\n"));
  REQUIRE(result.status == 0);
  CHECK(toy.tally() == 30);
  CHECK(toy.read("out/loud/w29.txt").size() == 100003);
}
