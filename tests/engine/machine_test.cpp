// Containers, clusters and network folders.
#include "base/machine.hpp"

#include <fmt/format.h>

#include "toy_run.hpp"

using namespace crs;
using namespace crs::test;

TEST_CASE("the tightest limit of a control group and those above it counts") {
  const Workspace work;
  work.write("proc/cgroup", "0::/jobs/one\n");
  work.write("proc/mountinfo", fmt::format("9 1 0:2 / {} rw shared:4 - cgroup2 cgroup2 rw\n",
                                           (work / "top").string()));
  work.write("top/jobs/one/memory.max", "max\n");
  work.write("top/jobs/one/cpu.max", "max 100000\n");
  CHECK(host::cores_within(host::group_limits(work / "proc"), 64) == 64);
  work.write("top/jobs/one/cpu.max", "450000 100000\n");
  CHECK(host::cores_within(host::group_limits(work / "proc"), 64) == 5);
  work.write("top/jobs/memory.max", "6442450944\n");
  work.write("top/memory.max", "8589934592\n");
  CHECK(host::group_limits(work / "proc").memory_mb == 6144);
  CHECK(host::cores_within(host::group_limits(work / "proc"), 64) == 3);
}

TEST_CASE("in version 1, a container's own group is the top of each controller's mount") {
  const Workspace work;
  work.write("proc/cgroup", "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n0::/\n");
  work.write("proc/mountinfo",
             fmt::format("8 1 0:2 /docker/a {0}/memory ro - cgroup cgroup rw,memory\n"
                         "9 1 0:3 /docker/a {0}/cpu ro - cgroup cgroup rw,cpu,cpuacct\n",
                         work.path().string()));
  work.write("memory/memory.limit_in_bytes", "536870912\n");
  work.write("cpu/cpu.cfs_quota_us", "-1\n");
  work.write("cpu/cpu.cfs_period_us", "100000\n");
  const host::GroupLimits limits = host::group_limits(work / "proc");
  CHECK(limits.memory_mb == 512);
  CHECK(!limits.cores);
  CHECK(host::cores_within(limits, 8) == 1);
}

TEST_CASE("on a network folder the index has no write-ahead log") {
  const ToyRun toy;
  // SQLite's header has 2 here for a database with one, and else 1.
  const auto version = [&] { return int{toy.read("out/.crs/index.db").at(18)}; };
  REQUIRE(toy.run().status == 0);
  CHECK(version() == 2);
  toy.write("target/words.txt", "kiwi\n");
  const fs::path preload = build_dir() / "tests/engine/libnetwork-folder.so";
  REQUIRE(toy.shell(fmt::format("ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD={} {}",
                                shell_quote(preload.string()), toy.line({})))
              .status == 0);
  CHECK(version() == 1);
  CHECK(toy.ask({"artifacts", "out", "--type", "word"}).as_array().size() == 1);
}
