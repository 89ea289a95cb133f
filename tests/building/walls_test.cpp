// What stops a plain fuzzer, and what a run says about how far it got.
#include "building/project.hpp"
#include "search/closing.hpp"

namespace crs::test {
namespace {

/// The first crashing input of a search of `pick`. On a busy machine it takes more turns.
std::string first_crash(const std::string& source, const std::string& seed) {
  const Project project;
  project.add("pick.h", kHeader);
  project.add("pick.c", "#include <stdlib.h>\n#include <string.h>\n#include \"pick.h\"\n" + source);
  project.add("fuzz/picker.c", kHarness);
  project.write("seed", seed);
  for (int seconds = 2; seconds <= 32; seconds *= 2) {
    project.recon({"--input", "seed=seed", "--time", std::to_string(seconds)}, true);
    if (const json::array povs = project.artifacts("pov"); !povs.empty())
      return project.content(povs[0]);
  }
  return {};
}

}  // namespace

TEST_CASE("a crash behind a checksum comes with the right checksum") {
  // The second form leaves neither side of the comparison in the input.
  const std::string test = GENERATE("stored != sum", "(hidden = stored ^ sum, hidden != 0)");
  const std::string input = first_crash(R"(static volatile unsigned hidden;
int pick(const unsigned char* data, size_t size) {
  if (size < 12) return 0;
  const unsigned char* end = data + size - 4;
  unsigned sum = 7, stored = (unsigned)end[0] << 24 | end[1] << 16 | end[2] << 8 | end[3];
  for (const unsigned char* at = data; at < end; at++) sum = sum * 16777619 ^ *at;
  if ()" + test + R"() return 0;
  return memcmp(data, "open", 4) || data[4] < 128 ? 1 : data[size];
}
)",
                                        "open the door, please");
  REQUIRE(input.size() >= 12);
  uint32_t sum = 7, stored = 0;
  for (const unsigned char byte : input.substr(0, input.size() - 4)) sum = sum * 16777619 ^ byte;
  for (const unsigned char byte : input.substr(input.size() - 4)) stored = stored << 8 | byte;
  CHECK(stored == sum);
}

TEST_CASE("an input is nested until the stack runs out") {
  const std::string input = first_crash(R"(static volatile int sink;
int pick(const unsigned char* data, size_t size) {
  if (size < 2 || data[0] != '<' || data[1] != 'a') return 0;
  sink = pick(data + 2, size - 2);
  return sink + 1;
}
)",
                                        "<a<a>");
  CHECK(input.size() > 100'000);
  CHECK(input.starts_with("<a<a<a<a"));
}

TEST_CASE("a lock that a crash leaves held does not stall the search") {
  const std::string wait = GENERATE("while (busy) sleep(1);", "pthread_mutex_lock(&lock);");
  const Project project;
  project.add("pick.h", kHeader);
  project.add("pick.c", R"(#include <pthread.h>
#include <unistd.h>
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int busy;
int pick(const unsigned char* data, size_t size) {
  )" + wait + R"(
  busy = 1;
  unsigned hash = 0;
  for (size_t i = 0; i < size; i++) hash = hash * 65599 + data[i];
  int result = data && size > 0 ? data[(hash == 'a' * 65599 + 'b') * size] : 0;
  busy = 0;
  pthread_mutex_unlock(&lock);
  return result;
}
)");
  project.add("fuzz/picker.c", kHarness);
  project.write("seeds/crashes", "ab");
  project.write("seeds/waits", "a longer one");
  project.recon({"--input", "seed=seeds", "--time", "4"}, true);
  CHECK(integer_at(project.read_json("out/coverage.json"), "executions") > 1000);
  CHECK_FALSE(project.artifacts("pov").empty());
}

TEST_CASE("huge allocations do not use up the search") {
  const Project project;
  project.add("pick.h", kHeader);
  project.add("pick.c", R"(#include <stdlib.h>
#include <string.h>
int pick(const unsigned char* data, size_t size) {
  size_t bytes = 64 << 20;
  for (size_t i = 0; i < size; i++) bytes += data[i];
  char* volatile block = malloc(bytes);
  memset(block, 1, bytes);
  free(block);
  return 0;
}
)");
  project.add("fuzz/picker.c", kHarness);
  project.recon({"--time", "4"}, true);
  // Filling every block would allow some hundreds.
  CHECK(integer_at(project.read_json("out/coverage.json"), "executions") > 5000);
}

TEST_CASE("sources that do not compile are left out and named") {
  const Project project;
  project.add_library();
  project.add("fuzz/picker.c", kHarness);
  for (const char* name : {"view/draw.c", "view/menu.c"})
    project.add(name, "#include <absent/screen.h>\n");
  const Result result = project.recon({"--time", "2"}, true);
  INFO(result.err);
  CHECK(result.status == 0);
  CHECK_CONTAINS(result.out, "1 of 1 reachable functions ran (100%).");
  CHECK_CONTAINS(result.out, "Left out, as they do not compile: view/draw.c, view/menu.c.");
}

TEST_CASE("a run that searched nothing says so, and exits with 3") {
  const Project project;
  project.add_library();
  project.add("fuzz/idle.c", replace_all(kHarness, "pick(data", "if (size >> 40) pick(data"));
  const Result result = project.recon({"--time", "1"}, true);
  CHECK(result.status == 3);
  CHECK_CONTAINS(result.out, "Nothing was searched");
}

TEST_CASE("the closing lines name what was missed, and what to try") {
  CHECK(closing_lines({.executions = 900,
                       .functions_run = 3,
                       .functions = 8,
                       .entered = {"a_parse"},
                       .missed = {"b", "c", "d", "e"}}) ==
        std::vector<std::string>{
            "Searched with 900 inputs, through 1 of 5 entry points (a_parse). 3 of 8 reachable "
            "functions ran (37%).",
            "Not searched, as no harness reached them: b, c, d and 1 more.",
            "To search further, give a harness for b with --input harness=FILE."});
  CHECK(closing_lines({.executions = 900, .waiting_share = 0.8}).at(1) ==
        "Other work had its cores for 80% of the search's time.");
  CHECK(closing_lines({.executions = 900, .waiting_share = 0.3}).size() == 2);
}

}  // namespace crs::test
