// The fuzzer, and the steps that search with it.
#include <set>

#include "building/project.hpp"
#include "search/schedule.hpp"

namespace crs::test {
namespace {

constexpr const char* kKinds = R"(#include <stddef.h>
static volatile int sink;
__attribute__((noinline)) static void focused(const unsigned char* data, size_t size) {
  if (size > 1 && data[1] > 99) sink = 1;
  if (size > 2 && data[2] > 99) sink = 2;
  if (size > 3 && data[3] > 99) sink = 3;
}

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static void* volatile kept;
__attribute__((noinline)) static void elsewhere(int value) { if (value & 1) sink = 4; }
static int recurse(int depth) { volatile char pad[4096]; pad[depth & 1] = 1; return depth < 0 ? 0 : recurse(depth + 1) + pad[0]; }

int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  if (size == 0) return 0;
  char* volatile block = malloc(4);
  memset(block, 'x', 4);
  unsigned hash = 0;
  for (size_t i = 0; i < size; i++) hash = hash * 31 + data[i];
  if (data[0] == 'r') sink = block[4];
  if (data[0] == 'n') sink = *(volatile int*)(size_t)(sink & 8);
  if (data[0] == 'm') memset(block, 0, size + 4);
  if (data[0] == 'a') assert(size == 0);
  if (data[0] == 's' && size == 1) sink = strlen(block);
  if (data[0] == 'd' && size == 1) free(block);
  if (data[0] == 'o' && size == 1) sink = recurse(0);
  if (data[0] == 'l') kept = malloc(9), kept = malloc(9), kept = malloc(9), kept = 0;
  if (data[0] == 'f') focused(data, size); else elsewhere(data[0]);
  /* Only "write!!!" and "hang!!!!", which no fuzzer guesses. */
  if (hash * hash == WRITE) sscanf("too_long" + (sink & 1), "%s", block);
  while (hash * hash == HANG) sink = 0;
  free(block);
  return 0;
}
)";

std::string squared_hash(std::string_view input) {
  unsigned hash = 0;
  for (const char letter : input) hash = hash * 31 + letter;
  return std::to_string(hash * hash) + "u";
}

/// Each kept crash as its kind and its first byte.
std::set<std::string> kept_in(const json::value& run) {
  std::set<std::string> kept;
  for (const json::value& crash : array_at(run, "kept"))
    kept.insert(text_at(crash, "kind") + " " + text_at(crash, "first"));
  return kept;
}

}  // namespace

TEST_CASE("the fuzzer goes on past every kind of crash") {
  const Project project;
  project.add("kinds.c", replace_all(replace_all(kKinds, "WRITE", squared_hash("write!!!")), "HANG",
                                     squared_hash("hang!!!!")));
  const json::value notes = project.notes("fuzz");
  INFO(pretty_json(notes));

  const json::value& recovered = member(notes, "recovered");
  CHECK(kept_in(recovered) == std::set<std::string>{"crash a", "crash d", "crash m", "crash n",
                                                    "crash o", "crash r", "crash s"});
  CHECK(integer_at(recovered, "executions") >= 5000);
  CHECK(integer_at(recovered, "restarts") == 0);
  CHECK(integer_at(recovered, "crashes") > 2 * std::ssize(array_at(recovered, "kept")));

  const json::value& fatal = member(notes, "fatal");
  CHECK(kept_in(fatal) == std::set<std::string>{"crash w", "timeout h"});
  CHECK(integer_at(fatal, "restarts") == 1);
  CHECK(text_at(fatal, "problem").empty());

  // What the abandoned executions left behind is no leak.
  CHECK(kept_in(member(notes, "leaks")) == std::set<std::string>{"leak l"});

  CHECK(member(member(notes, "reached"), "focused") == true);
  CHECK(member(member(notes, "reached"), "elsewhere") == false);
  const auto focused = texts_at(notes, "focused");
  CHECK(std::set<std::string>(focused.begin(), focused.end()) == std::set<std::string>{"f"});
}

TEST_CASE("a search reports its crashes and its coverage, and goes on from its corpus") {
  const std::string sanitizer = GENERATE("address", "undefined");
  const Project project;
  project.add_library();
  project.add("pick.c", kLibrary + std::string("int unused(int a) { return a ? 3 : a / 2; }\n"));
  project.add("fuzz/picker.c", kHarness);
  project.write("seed", "K6");
  std::vector<std::string> arguments = {
      "--set", "recon.sanitizer=" + sanitizer, "--input", "seed=seed", "--time", "1"};
  // On a busy machine a second may pass before the fuzzer has started.
  int runs = 0;
  while (runs < 2 || (project.artifacts("pov").empty() && runs < 7)) {
    arguments.back() = std::to_string(1 << runs++);
    const Result result = project.recon(arguments, true);
    INFO(result.err);
    REQUIRE(result.status == 0);
  }
  const json::array povs = project.artifacts("pov");
  REQUIRE(!povs.empty());
  CHECK(text_at(member(povs[0], "labels"), "harness") == "picker");
  CHECK(project.content(povs[0]).starts_with("K"));

  const json::value coverage = project.read_json("out/coverage.json");
  CHECK(std::ssize(array_at(coverage, "timeline")) > runs);
  CHECK(integer_at(member(coverage, "functions"), "reached") == 1);
  CHECK(text_at(array_at(coverage, "never_reached").at(0), "name") == "unused");
}

TEST_CASE("time moves to the harness that gains") {
  Schedule schedule(3);
  std::vector<int> turns(3);
  for (int turn = 0; turn < 120; ++turn) {
    const size_t next = schedule.next().value();
    if (turn < 3) CHECK(next == static_cast<size_t>(turn));
    ++turns[next];
    schedule.record(next, 2, next == 1 || turn < 3 ? 50 : 0);
  }
  CHECK(turns[1] > 90);
  CHECK(turns[0] > 5);
  CHECK(turns[2] > 5);
  for (size_t index = 0; index < 3; ++index) schedule.drop(index);
  CHECK(!schedule.next());
}

}  // namespace crs::test
