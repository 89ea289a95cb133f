// Inputs that never finish.
#include "triage_run.hpp"

namespace crs::test {
namespace {

/// Both loops spend most of their time in helpers that they share.
const std::string kLoops = R"(static volatile int sink;
__attribute__((noinline)) static int slow(int step) {
  for (int i = 0; i < 20; ++i) sink += i;
  return step;
}
static inline int quick(int step) {
  for (int i = 0; i < 5; ++i) sink ^= i;
  return step;
}
static void walk_boxes(int step, int is_slow) {
  for (int at = 0; at < 9; sink++) at += is_slow ? slow(step) : quick(step);
}
__attribute__((noinline)) static void walk_rows(int step) {
  for (int at = 0; at < 9; sink++) at += slow(step) + quick(step);
}
void parse(const unsigned char* data) {
  if (data[0] == 'B') walk_boxes(data[1] - '0', data[2] == 's');
  if (data[0] == 'R') walk_rows(data[1] - '0');
}
)";

constexpr const char* kHarness = R"(#include <stddef.h>
void parse(const unsigned char* data);
int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  if (size >= 3) parse(data);
  return 0;
}
)";

}  // namespace

TEST_CASE("each endless loop is one bug, in the function that holds it") {
  const Workspace work;
  work.write("target/loops.c", kLoops);
  work.write("target/fuzz/loops_fuzzer.c", kHarness);
  for (const std::string input : {"B0s", "B0q", "R0a", "R0b"}) work.write("pile/" + input, input);
  std::vector<std::string> arguments = {"--input", "pov=pile", "--set", "triage.timeout=0.5"};
  const TriageRun run(work, "out", arguments);
  INFO(pretty_json(run.triage));

  CHECK(integer_at(member(run.triage, "summary"), "true_positives") == 2);
  CHECK(run.of("B0s", "id") == run.of("B0q", "id"));
  CHECK(run.of("R0a", "id") == run.of("R0b", "id"));
  CHECK(run.of("B0s", "function") == "walk_boxes");
  CHECK(run.of("R0a", "function") == "walk_rows");
  CHECK(integer_at(run.bug("R0a"), "line") == line_with(kLoops, "slow(step) + quick"));
  CHECK(run.of("R0a", "proof") == "reproduced");
  CHECK_CONTAINS(run.of("R0a", "sanitizer_output"), "in walk_rows loops.c:");
  CHECK(integer_at(member(run.bug("R0a"), "reproduction"), "runs") == 0);

  arguments.insert(arguments.end(), {"--set", "triage.exhaustion=false"});
  CHECK(TriageRun(work, "out", arguments).of("R0a", "verdict") == "false_positive");
}

TEST_CASE("only one input of a loop gets the whole timeout, and it stands for the bug") {
  const Workspace work;
  work.write("target/loops.c", kLoops);
  work.write("target/fuzz/loops_fuzzer.c", kHarness);
  for (const std::string input : {"R0a", "R0bb", "R0ccc"}) work.write("pile/" + input, input);
  const TriageRun run(work, "out",
                      {"--input", "pov=pile", "--set", "triage.timeout=1.5", "--jobs", "1"});
  INFO(pretty_json(run.triage));
  const auto was_cut = [](const json::value& one) {
    return contains(text_at(one, "rationale"), "stopped early");
  };
  CHECK(integer_at(member(run.triage, "summary"), "true_positives") == 1);
  CHECK(std::ranges::count_if(run.findings(), was_cut) == 2);
  CHECK_FALSE(was_cut(run.bug("R0a")));
}

}  // namespace crs::test
