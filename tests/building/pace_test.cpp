// What would eat the fuzzer's time: slow inputs, known hangs and new processes.
#include <set>

#include "building/project.hpp"

namespace crs::test {
namespace {

/// Fuzzes a harness with this body for a fixed number of executions.
json::value endure(const std::string& body, const std::vector<std::string>& seeds) {
  const Project project;
  project.add("wall.c", R"(#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static volatile int sink;
int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  if (size == 0) return 0;
)" + body + "\n  return 0;\n}\n");
  for (const std::string& seed : seeds) project.add("seeds/" + sha256(seed), seed);
  return project.notes("endure");
}

std::multiset<std::string> kept_in(const json::value& run, const std::string& kind) {
  std::multiset<std::string> kept;
  for (const json::value& crash : array_at(run, "kept"))
    if (text_at(crash, "kind") == kind) kept.insert(text_at(crash, "first"));
  return kept;
}

}  // namespace

TEST_CASE("most slow executions are cut short") {
  // The second kind of work makes no comparison that the instrumentation reports.
  const std::string work =
      GENERATE("for (int i = 0; i < 3000000; i++) if (sink == 77) sink = 0;",
               "volatile char* block = malloc(900000 + runs % 7);"
               "for (int i = 0; i < 900000; i++) block[i] = 1; free((void*)block);");
  const json::value run = endure(R"(static int runs, started, finished;
  if (++runs % 4 == 0) { started++; )" +
                                     work + R"( finished++; }
  if (runs == 3999 && finished > 0 && finished < started / 2) abort();)",
                                 {"a"});
  INFO(pretty_json(run));
  CHECK(kept_in(run, "crash").size() == 1);
}

TEST_CASE("each endless loop is waited out once, even one that is mostly in the C library") {
  const json::value run = endure(R"(static char text[1 << 16];
  unsigned hash = 0;
  for (size_t i = 1; i < size; i++) hash = hash * 31 + data[i];
  if (hash * hash != 3043u * 3043u || size != 3) return 0;
  if (data[0] == 'a') for (;;) if (sink == 5) sink = 6;
  if (data[0] == 'b') for (;;) if (snprintf(text, sizeof text, "%60000d", sink) == 5) sink = 7;)",
                                 {"a_b", "a`C", "aa$", "b_b", "b`C", "ba$"});
  INFO(pretty_json(run));
  CHECK(kept_in(run, "timeout") == std::multiset<std::string>{"a", "b"});
  CHECK(integer_at(run, "restarts") == 0);
}

TEST_CASE("exit and bad writes in the C library cost no new process") {
  const json::value run = endure(R"(char* volatile block = malloc(4);
  const char* volatile text = "far too long";
  if (data[0] == 'x') exit(1);
  if (data[0] == 'c') strcpy(block, text);
  if (data[0] == 'p') sprintf(block, "%s%d", text, sink);
  if (data[0] == 'n') snprintf(block, 9, "%s%d", text, sink);
  if (data[0] == 'k' && (snprintf(block, 4, "%s%d", text, sink) != 13 || strcmp(block, "far"))) abort();
  FILE* file = fmemopen((void*)text, data[0] == 'r' ? 9 : 4, "r");
  sink = fread(block, 1, 9, file) != 4;
  fclose(file);
  free(block);)",
                                 {"x", "c", "p", "n", "k", "r"});
  INFO(pretty_json(run));
  const auto kept = kept_in(run, "crash");
  CHECK(std::set<std::string>(kept.begin(), kept.end()) ==
        std::set<std::string>{"c", "n", "p", "r", "x"});
  CHECK(integer_at(run, "restarts") == 0);
}

}  // namespace crs::test
