#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "toy_run.hpp"

using namespace crs;
using namespace crs::test;

namespace {

bool can_start_cluster(const Workspace& workspace) {
  return geteuid() == 0 &&
         workspace
                 .shell(
                     "PATH=$PATH:/usr/sbin; command -v slurmd && unshare --net --pid --fork true")
                 .status == 0;
}

Result on_cluster(const ToyRun& toy, const std::string& script) {
  std::string words;
  for (int i = 0; i < 40; ++i) words += fmt::format("w{} ", i);
  toy.write("target/words.txt", words);
  // Ends every process of a node, as a power cut would: nobody tells the controller.
  toy.write("script", R"sh(
    kill_node() {
      local doomed; doomed=$(cat "$CLUSTER/$1.pid")
      for pid in $(grep -lz "^SLURMD_NODENAME=$1$" /proc/[0-9]*/environ 2>/dev/null | cut -d/ -f3); do
        doomed="$doomed $(ps -o ppid= -p "$pid") $pid"
      done
      kill -KILL $doomed
    }
    await() { for _ in $(seq 600); do eval "$1" && return; sleep 0.1; done; echo "never: $1" >&2; exit 9; }
    )sh" + script);
  return toy.shell("PATH=$PATH:/usr/sbin NODE_CPUS=2 " +
                   shell_quote((source_dir() / "scripts/test-cluster").string()) + " bash script");
}

std::set<std::string> nodes_in(const std::string& events) {
  std::set<std::string> nodes;
  for (const json::value& task : events_in(events, "task")) nodes.insert(text_at(task, "node"));
  return nodes;
}

}  // namespace

TEST_CASE("on Slurm, tasks spread over the nodes and survive the loss of one") {
  const ToyRun toy;
  SKIP_UNLESS(can_start_cluster(toy), "needs root and Slurm");
  const Words options{"--executor",    "slurm", "--jobs",           "4", "--json", "--set",
                      "toy.delay=0.3", "--set", "toy.padding=20000"};
  const Result result = on_cluster(toy, toy.line(options) + R"sh( > events &
    await 'grep -q "\"node\":\"n2\"" events'
    kill_node n2
    wait $!)sh");
  INFO(result.err << toy.read("events"));
  REQUIRE(result.status == 0);
  CHECK(nodes_in(toy.read("events")) == std::set<std::string>{"n1", "n2"});
  CHECK_CONTAINS(toy.read("events"), "its task runs again");
  REQUIRE(toy.run({"--set", "toy.padding=20000"}, "local").status == 0);
  CHECK(toy.shell("diff -r -x .crs local out").status == 0);
}

TEST_CASE("on Slurm, stopping or killing the run cancels its jobs") {
  const ToyRun toy;
  SKIP_UNLESS(can_start_cluster(toy), "needs root and Slurm");
  const Words options{"--executor", "slurm", "--jobs", "6", "--set", "toy.delay=100"};
  const Result result = on_cluster(toy, fmt::format(R"sh(
    for signal in TERM KILL; do
      {} &
      await '[ $(squeue -h -t running | wc -l) = 4 ] && [ $(squeue -h -t pending | wc -l) -ge 1 ]'
      kill -$signal $!; wait $!; echo $?
      await '[ -z "$(squeue -h)" ]'
    done)sh",
                                                    toy.line(options)));
  INFO(result.err);
  CHECK(result.status == 0);
  CHECK(result.out.ends_with("3\n137\n"));
}

TEST_CASE("on Slurm, memory that was asked for by the core is not asked for again") {
  const ToyRun toy;
  SKIP_UNLESS(can_start_cluster(toy), "needs root and Slurm");
  const Result result = on_cluster(
      toy, fmt::format("set -e; salloc --ntasks=2 --mem-per-cpu=100 {}; {}",
                       toy.line({"--executor", "slurm"}, "inside"),
                       toy.line({"--executor", "slurm", "--slurm-arg=--mem-per-cpu=100"})));
  INFO(result.err);
  CHECK(result.status == 0);
}
