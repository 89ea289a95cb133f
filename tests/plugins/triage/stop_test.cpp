// Where an abort, a failed assertion, a stack overflow and a run of reads are placed.
#include "triage_run.hpp"

namespace crs::test {
namespace {

const std::string kLibrary = R"(#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
static volatile int sink;
static void give_up(const char* why) {
  if (why[0] != '\0') fputs(why, stderr);
  abort();
}
static void insist(int holds) { assert(holds); }
static void demand(int holds, const char* why) { if (!holds) give_up(why); }
static void limit(int value) { if (value > 50) give_up("limit"); }
static void red(int value) { insist(value < 9); }
static void green(int value) { insist(value < 9); }
static void blue(int value) { demand(value < 9, "blue"); }
static int inner(int depth);
static int outer(int depth) { return depth < 0 ? 0 : inner(depth + 1) + sink; }
static int inner(int depth) { return outer(depth + 1) + sink; }
void parse(const unsigned char* data) {
  if (data[0] == 'r') red(data[1]);
  if (data[0] == 'R') red(data[1] + 1);
  if (data[0] == 'g') green(data[1]);
  if (data[0] == 'b') blue(data[1]);
  if (data[0] == 'l') limit(data[1]);
  if (data[0] == 'o') sink = outer(0);
  if (data[0] == 'i') sink = inner(0);
}
)";

constexpr const char* kHarness = R"(#include <stddef.h>
void parse(const unsigned char* data);
int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  if (size >= 2) parse(data);
  return 0;
}
)";

}  // namespace

TEST_CASE("reads with no test between them are one bug, wherever the input was cut") {
  const Workspace work;
  work.write("target/fields.c", R"(static volatile int sink;
void parse(const unsigned char* data) {
  sink = data[2];
  sink = data[3];
  sink = data[4];
  if (sink == 'x') return;
  sink = data[5];
}
)");
  work.write("target/fuzz/fields_fuzzer.c", kHarness);
  for (const std::string input : {"a2", "b23", "c234", "d2345"}) work.write("pile/" + input, input);
  const TriageRun run(work, "out", {"--input", "pov=pile"});
  INFO(pretty_json(run.triage));
  CHECK(run.of("a2", "id") == run.of("b23", "id"));
  CHECK(run.of("a2", "id") == run.of("c234", "id"));
  CHECK(run.of("a2", "id") != run.of("d2345", "id"));
}

TEST_CASE("a stop is placed where it was decided, and a recursion at its cycle") {
  const Workspace work;
  work.write("target/stops.c", kLibrary);
  work.write("target/fuzz/stops_fuzzer.c", kHarness);
  for (const std::string input : {"rz", "Rz", "gz", "bz", "lz", "oz", "iz"})
    work.write("pile/" + input, input);
  const TriageRun run(work, "out", {"--input", "pov=pile"});
  INFO(pretty_json(run.triage));

  CHECK(integer_at(member(run.triage, "summary"), "true_positives") == 5);
  CHECK(run.of("rz", "id") == run.of("Rz", "id"));
  CHECK(run.of("rz", "function") == "red");
  CHECK(run.of("gz", "function") == "green");
  CHECK(run.of("bz", "function") == "blue");
  CHECK(run.of("lz", "function") == "limit");

  CHECK(run.of("oz", "id") == run.of("iz", "id"));
  CHECK(integer_at(run.bug("oz"), "line") == line_with(kLibrary, "depth < 0"));
  CHECK_CONTAINS(run.of("oz", "rationale"),
                 "The recursion is outer (stops.c:16) → inner (stops.c:17) → outer.");
  CHECK_FALSE(contains(run.of("oz", "rationale"), "entry point inner"));
  CHECK_FALSE(contains(run.of("oz", "rationale"), "entry point outer"));
}

}  // namespace crs::test
