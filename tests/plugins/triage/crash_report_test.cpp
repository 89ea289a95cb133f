#include <fmt/format.h>

#include <crs/toolkit/crash_report.hpp>
#include <random>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs {
namespace {

constexpr const char* headline = "==1==ERROR: AddressSanitizer: ";

constexpr const char* faults = R"(#include <assert.h>
#include <stdlib.h>
#include <string.h>
char table[5];
char* volatile kept;
int main(int argc, char** argv) {
  char local[6] = "";
  kept = malloc(7);
  switch (argv[1][0]) {
    case 'h': memset(kept, 0, 6 + argc); break;
    case 'u': free(kept);
      return kept[argc];
    case 'g': kept = table; return kept[3 + argc];
    case 's': kept = local; kept[4 + argc] = 1; break;
    case 'i': argc += 2147483647; break;
    case 'a': assert(argc == 9);
    case 'd': free(kept); free(kept);
    case 'l': kept = malloc(1); memset(local, 0, 6); break;
  }
  return 0;
}
)";

std::string stack_of(const std::vector<int>& lines) {
  std::string text;
  for (const int line : lines)
    text += fmt::format("    #0 0x1 in f{} /src/a.c:{}:1\n", line / 10, line);
  return text;
}

CrashReport crash(const std::string& kind, const std::vector<int>& stack, int allocated = 0,
                  int freed = 0) {
  std::string text = headline + kind + " on address 0x1000\n" + stack_of(stack);
  if (allocated) text += "0x1000 is located 0 bytes inside of 8-byte region [0x1000,0x1008)\n";
  if (freed) text += "freed by thread T0 here:\n" + stack_of({freed});
  if (allocated) text += "allocated by thread T0 here:\n" + stack_of({allocated});
  return parse_crash_reports(text).at(0);
}

}  // namespace

TEST_CASE("real reports of clang and gcc are read alike") {
  const std::string compiler = GENERATE("clang-19", "gcc");
  const test::Workspace work;
  work.write("my faults.c", faults);
  SKIP_UNLESS(work.shell(compiler + " -g -w -fsanitize=address,signed-integer-overflow "
                                    "\"$PWD/my faults.c\" -o faults")
                      .status == 0,
              compiler + " or its sanitizers are not installed");
  const auto report = [&](const std::string& fault, const char* kind, int line) {
    const std::string log =
        work.shell("ASAN_OPTIONS=handle_abort=1:color=always ./faults " + fault).err;
    INFO(compiler << "\n" << log);
    const CrashReport parsed = parse_crash_reports(log).at(0);
    CHECK(parsed.kind == kind);
    REQUIRE(parsed.site());
    CHECK(parsed.site()->file.ends_with("faults.c"));
    CHECK(parsed.site()->line == line);
    return parsed;
  };
  const CrashReport heap = report("h", "heap-buffer-overflow", 10);
  CHECK(heap.access == "WRITE");
  CHECK(heap.size == 8);
  CHECK(heap.object.value().size == 7);
  CHECK(heap.site()->file.ends_with("/my faults.c"));
  const CrashReport stale = report("u", "heap-use-after-free", 12);
  CHECK(stale.access == "READ");
  CHECK(stale.object.value().offset == 2);
  CHECK(folded(stale.allocated).at(0).line == 8);
  CHECK(folded(stale.freed).at(0).line == 11);
  CHECK(report("g", "global-buffer-overflow", 13).object.value().name == "table");
  CHECK(report("s", "stack-buffer-overflow", 14).object.value().name == "local");
  report("i", "signed-integer-overflow", 15);
  CHECK_CONTAINS(report("a", "assertion-failure", 16).message, "argc == 9");
  report("d", "double-free", 17);
  CHECK(report("l", "memory-leak", 8).size == 7);
}

TEST_CASE("templates, lambdas, operators and paths with spaces parse") {
  const auto [function, file, name] = GENERATE(table<std::string, std::string, std::string>(
      {{"void ns::Box<std::pair<int, char> >::put<2>(int (*)(int)) const", "/my src/a (1).cpp",
        "ns::Box::put"},
       {"main::$_0::operator()(int) const", "src/my file.cpp", "main::$_0::operator()"},
       {"Stream::operator<<(char const*)", "a.cpp", "Stream::operator<<"},
       {"Path::operator/(Path const&) &&", "../a.cpp", "Path::operator/"},
       {"(anonymous namespace)::Reader::operator bool() const", "/a.cpp", "Reader::operator bool"},
       {"plain", "my src/a.c", "plain"}}));
  const std::string line =
      fmt::format("2024-01-01T00:00:00Z     #0 0x4f in {} {}:12:3\r\n", function, file);
  const Frame frame = parse_crash_reports(headline + std::string("FPE\n") + line).at(0).stack.at(0);
  CHECK(frame.function == function);
  CHECK(frame.file == file);
  CHECK(frame.line == 12);
  CHECK(short_function(frame.function) == name);
}

TEST_CASE("libFuzzer's limits are read, and the runtime's frames skipped") {
  const auto reports = parse_crash_reports(
      "==7== ERROR: libFuzzer: timeout after 25 seconds\n"
      "    #0 0x1 in __sanitizer_print_stack_trace /llvm/compiler-rt/lib/asan/asan_stack.cpp:87:3\n"
      "    #1 0x2 in fuzzer::Fuzzer::AlarmCallback() (/out/fuzzer+0x2) (BuildId: 12ab)\n"
      "    #2 0x3 in spin /src/a.c:5:1\n"
      "==8== ERROR: libFuzzer: out-of-memory (malloc(4294967296))\n");
  REQUIRE(reports.size() == 2);
  CHECK(describe(reports[0]) == "timeout in spin at /src/a.c:5");
  CHECK(reports[1].kind == "out-of-memory");
  CHECK(reports[1].is_exhaustion());
}

TEST_CASE("a fault is a statement with its object or its caller") {
  const std::string overflow = "heap-buffer-overflow", stale = "heap-use-after-free";
  CHECK(same_fault(crash(overflow, {11, 21}, 90), crash(overflow, {11, 31, 21, 31}, 90)));
  CHECK(same_fault(crash(overflow, {11, 21}, 90), crash(overflow, {11, 21}, 80)));
  CHECK(!same_fault(crash(overflow, {11, 21}, 90), crash(overflow, {11, 31}, 80)));
  CHECK(!same_fault(crash(overflow, {11, 21}, 90), crash(overflow, {12, 21}, 90)));
  CHECK(same_fault(crash(stale, {11}, 90, 50), crash(stale, {21}, 90, 50)));
  CHECK(!same_fault(crash(stale, {11}, 90, 50), crash(stale, {21}, 90, 60)));
  CHECK(same_fault(crash("stack-overflow", {31, 11, 21, 11, 21, 11, 21}),
                   crash("stack-overflow", {21, 11, 21, 11, 21, 11})));
  CHECK(!same_fault(crash(overflow, {}), crash(overflow, {})));
}

TEST_CASE("any damaged report parses, and survives JSON") {
  const std::string whole = crash("heap-use-after-free", {11, 21, 31}, 90, 50).text;
  std::mt19937 dice(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text = whole;
    for (int edit = 0; edit < 4; ++edit) text[dice() % text.size()] = " \n#():<+/9"[dice() % 10];
    INFO(text);
    for (const CrashReport& report : parse_crash_reports(text)) {
      const CrashReport copy = crash_from_json(crash_to_json(report));
      REQUIRE(fault_keys(copy) == fault_keys(report));
      REQUIRE(describe(copy) == describe(report));
    }
  }
}

}  // namespace crs
