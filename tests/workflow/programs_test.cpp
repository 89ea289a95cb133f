// Triage of what people have: a binary and its crashes, a fuzzer's folder, or logs.
#include "project.hpp"

using namespace crs;
using test::Project;

namespace {

constexpr const char* kMain = R"(#include <stdio.h>
#include "table.h"
int main(int argc, char** argv) {
  unsigned char data[64];
  FILE* file = argc > 2 ? fopen(argv[2], "rb") : stdin;
  return file && table_parse(data, fread(data, 1, sizeof data, file)) == 99;
}
)";

std::string triage_binary(const Project& project, const std::string& more, int status = 0) {
  return project.command("crs run bin --out out --pipeline triage " + more, status);
}

}  // namespace

TEST_CASE("a prebuilt fuzzer's crashes are grouped without its source") {
  const Project project;
  project.command(
      "mkdir bin && clang-19 -g -fsanitize=address,fuzzer -Ilib lib/table.c lib/fuzz/*.c "
      "-o bin/fuzzer && rm -r lib");
  CHECK_CONTAINS(triage_binary(project, "--input pov=povs"), "not built from source");
  CHECK(project.bugs("out").size() == 2);
  CHECK(array_at(project.bug_in("out", "look_up"), "inputs").size() == 2);
  CHECK_CONTAINS(project.command("out/bugs/bug_00/reproduce.sh", 1), "look_up");
}

TEST_CASE("a program is run with a file or standard input, with or without a sanitizer") {
  const auto [flags, options, count] = GENERATE(table<std::string, std::string, size_t>({
      {"-fsanitize=address", "--set 'recon.arguments=-f @@'", 2},
      {"", "", 1},
      {"-static", "--set recon.arguments=-", 1},
  }));
  const Project project;
  SKIP_UNLESS(flags != "-static" || project.has_tool("gdb"), "needs gdb");
  project.write("main.c", kMain);
  project.command("mkdir bin && clang-19 -g " + flags + " -Ilib lib/table.c main.c -o bin/tool");
  const std::string out = triage_binary(project, "--input pov=povs " + options);
  INFO(flags << out);
  CHECK(project.bugs("out").size() == count);
  CHECK(integer_at(project.bug_in("out", "share"), "line") == 17);
  CHECK(contains(out, "No sanitizer reported") == (count == 1));
}

TEST_CASE("an AFL++ folder is replayed as its cmdline says") {
  const Project project;
  SKIP_UNLESS(project.has_tool("afl-fuzz"), "needs AFL++");
  project.write("lib/tool.c", kMain);
  project.write("lib/fuzz/table_fuzzer.c", replace_all(test::kTableHarness, "size);", "0);"));
  project.command(
      "export AFL_NO_UI=1 AFL_SKIP_CPUFREQ=1 AFL_NO_AFFINITY=1 AFL_BENCH_UNTIL_CRASH=1 "
      "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1; mkdir bin in && cp lib/seeds/share in && "
      "afl-clang-fast -O0 -g -Ilib lib/table.c lib/tool.c -o bin/tool && "
      "for n in one two; do afl-fuzz -V 200 -S $n -i in -o afl -- bin/tool -f @@ || exit; done");
  triage_binary(project, "--input pov=afl");
  CHECK(text_at(project.bug_in("out", "share"), "category") == "division-by-zero");
  project.run("source", "--pipeline triage --input pov=afl");
  CHECK(text_at(project.bug_in("source", "share"), "harness") == "tool");
}

TEST_CASE("inputs that mostly run cleanly point at the wrong harness") {
  const Project project;
  project.write("lib/fuzz/table_fuzzer.c", replace_all(test::kTableHarness, "size);", "0);"));
  CHECK_CONTAINS(project.run("out", "--pipeline triage --input pov=povs"),
                 "probably not the one that they were found with");
}

TEST_CASE("a given harness is enough, and without one no input counts as clean") {
  const Project project;
  fs::rename(project / "lib/fuzz/table_fuzzer.c", project / "mine.c");
  const std::string triage = "--pipeline triage --input pov=povs";
  project.run("out", triage + " --input harness=mine.c");
  CHECK(text_at(project.bug_in("out", "share"), "harness") == "mine");
  CHECK_FALSE(project.has("out/harnesses/README.md"));
  CHECK_CONTAINS(project.run("none", triage + " --set recon.generate=never", 3),
                 "No input was replayed");
}

TEST_CASE("logs alone are grouped, and marked as not reproduced") {
  const Project project;
  project.command(
      "mkdir bin logs && clang-19 -g -fsanitize=address,fuzzer -Ilib lib/table.c lib/fuzz/*.c "
      "-o fuzzer && for n in far near zero; do ! ./fuzzer povs/$n 2>logs/$n.log; done");
  const std::string out = triage_binary(project, "--input finding=logs");
  CHECK_CONTAINS(out, "not reproduced");
  CHECK(project.bugs("out").size() == 2);
  CHECK(array_at(project.bug_in("out", "look_up"), "absorbed").size() == 1);
}

TEST_CASE("a CMake project that forbids undefined symbols builds without a warning") {
  const Project project;
  project.write("lib/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.10)
project(table C)
add_library(table SHARED table.c)
target_link_options(table PRIVATE -Wl,--no-undefined -Wl,-fuse-ld=gold)
)");
  CHECK_FALSE(contains(project.run("out", "--pipeline triage --input pov=povs"), "warning"));
  CHECK(project.bugs("out").size() == 2);
}

TEST_CASE("a number that a given harness passes for an array is the harness's fault") {
  const Project project;
  project.write("lib/fill.c",
                "void fill(int* out, int count) {\n  while (count--) out[count] = 1;\n}\n");
  project.write("mine.c", R"(void fill(int* out, int count);
int LLVMFuzzerTestOneInput(const unsigned char* data, unsigned long size) {
  int only = 0;
  fill(&only, size == 2 ? 2 : 1);
  return only - 1;
}
)");
  project.write("two", "ab");
  project.run("out", "--pipeline triage --input pov=two --input harness=mine.c");
  CHECK(project.bugs("out").empty());
  CHECK_CONTAINS(project.read("out/TRIAGE.json"), "probably takes an array");
}
