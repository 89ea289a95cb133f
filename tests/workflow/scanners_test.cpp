// The output of real scanners, made here.
#include <crs/toolkit/csv.hpp>
#include <random>
#include <set>

#include "project.hpp"

using namespace crs;
using test::Project;

namespace {

constexpr const char* kFaults = R"(#include <stdlib.h>
int from_null(void) {
  int* none = NULL;
  int value = 1;
  value += *none;
  value *= 2;
  return value;
}

int after_free(void) {
  char* block = malloc(4);
  int value = 0;
  free(block);
  *block = 1;
  return value;
}

int main(void) { return after_free() + from_null(); }
)";

std::multiset<int64_t> lines_found(const Project& project) {
  project.command("crs run lib --out out --pipeline triage --input finding=found");
  std::multiset<int64_t> lines;
  const json::value triage = project.read_json("out/TRIAGE.json");
  for (const json::value& finding : array_at(triage, "findings")) {
    CHECK(text_at(finding, "file") == "faults.c");
    lines.insert(integer_at(finding, "line"));
  }
  return lines;
}

}  // namespace

TEST_CASE("each error of a real scanner is one located finding") {
  using Lines = std::multiset<int64_t>;
  const std::string built = "gcc -g -w faults.c -o ../faults && ";
  const auto [tool, command, lines] = GENERATE_COPY(table<std::string, std::string, Lines>({
      {"valgrind", built + "valgrind --log-file=../found ../faults", {5, 14}},
      {"valgrind", built + "valgrind --xml=yes --xml-file=../found ../faults", {5, 14}},
      {"cppcheck", "cppcheck -q faults.c 2>../found", {5, 14}},
      {"cppcheck", "cppcheck -q --xml faults.c 2>../found", {5, 14}},
      {"cppcheck", "cppcheck -q --template=cppcheck1 faults.c 2>../found", {5, 14}},
      {"clang-tidy-19",
       "clang-tidy-19 --config='{Checks: \"-*,clang-analyzer-unix.Malloc\"}' "
       "--export-fixes=../found faults.c --",
       {14}},
      {"gcc",
       "gcc -Wuse-after-free -fdiagnostics-format=json -S faults.c -o /dev/null 2>../found",
       {14}},
  }));
  const Project project;
  SKIP_UNLESS(project.has_tool(tool), "needs " + tool);
  project.command("rm -r lib");
  project.write("lib/faults.c", kFaults);
  project.command("cd lib && " + command + "; test -s ../found");
  INFO(command << "\n" << project.read("found"));
  CHECK(lines_found(project) == lines);
}

TEST_CASE("findings in CSV are read, and a file in no known format is an error") {
  const Project project;
  project.write("lib/faults.c", kFaults);
  project.write("found",
                "\xEF\xBB\xBFScan of the library\r\n\r\nFile;Line;Message\r\n"
                "faults.c;5;\"Null; dereferenced\"\r\n;;\r\nfaults.c;14;Use after free\r\n");
  CHECK(lines_found(project) == std::multiset<int64_t>{5, 14});

  project.write("found", "Shopping\nmilk: 2\nsee faults.c, or not\n");
  const std::string out = project.run("out", "--pipeline triage --input finding=found", 3);
  CHECK_CONTAINS(out, "Cannot read found");
  CHECK_CONTAINS(out, "SARIF");
}

TEST_CASE("a table comes back from CSV as it was written") {
  std::mt19937 dice(1);
  const std::string_view letters = "ab,;\t\"\n";
  for (int round = 0; round < 500; ++round) {
    const char separator = ",;\t"[round % 3];
    std::vector<std::vector<std::string>> rows(2 + dice() % 4,
                                               std::vector<std::string>(2 + dice() % 3));
    std::string text;
    for (auto& row : rows) {
      for (std::string& cell : row) {
        cell = "<";
        for (size_t n = dice() % 5; n > 0; --n) cell += letters[dice() % letters.size()];
        cell += ">";
        text += '"' + replace_all(cell, "\"", "\"\"") + '"' + separator;
      }
      text.back() = '\n';
    }
    INFO(text);
    REQUIRE(parse_csv(text) == rows);
  }
}
