// Targets that have no build.sh.
#include <random>

#include "build/recipes.hpp"
#include "building/project.hpp"

namespace crs::test {
namespace {

constexpr const char* kTest =
    "#include \"pick.h\"\nint main(void) { return pick((const unsigned char*)\"K1\", 2) != 2; }\n";

constexpr const char* kTool = R"(#include <stdio.h>
#include <stdlib.h>
#include "pick.h"
int main(int argc, char** argv) {
  unsigned char data[8];
  FILE* file = fopen(argv[argc - 1], "rb");
  exit(pick(data, fread(data, 1, sizeof data, file)));
}
)";

void add_sources(const Project& project) {
  project.add_library("src/");
  project.add("fuzz/picker.c", kHarness);
  project.add("tests/check.c", kTest);
  project.add("tests/data/one.txt", "K1");
}

void check_mended(const json::value& notes, const std::string& system) {
  INFO(pretty_json(notes));
  CHECK(text_at(notes, "system") == system);
  CHECK(member(notes, "crashes") == true);
  CHECK(member(notes, "is_clean") == true);
  CHECK(member(notes, "mended_crashes") == false);
  CHECK(texts_at(notes, "recompiled") == Words{"src/pick.c"});
}

void check_tested(const json::value& notes) {
  CHECK(member(notes, "mended_passes") == true);
  CHECK(member(notes, "broken_passes") == false);
}

std::string problem_with(const std::string& file, const std::string& text) {
  const Project project;
  project.add_library();
  project.add(file, text);
  try {
    recipes_for(project / "target", {}, read_settings(project / "target"));
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace

TEST_CASE("CMake, with a generated header") {
  const Project project;
  add_sources(project);
  project.add("src/pick.c", "#include \"config.h\"\n" + std::string(kLibrary));
  project.add("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.10)
project(pick C)
include(CTest)
file(WRITE ${CMAKE_BINARY_DIR}/config.h "")
add_library(pick src/pick.c)
target_include_directories(pick PUBLIC src ${CMAKE_BINARY_DIR})
if(BUILD_TESTING)
  add_executable(check tests/check.c)
  target_link_libraries(check pick)
  add_test(check check)
endif()
)");
  const json::value notes = project.notes("mend");
  check_mended(notes, "cmake");
  check_tested(notes);
  CHECK(texts_at(notes, "seeds") == Words{"K1"});
  CHECK_CONTAINS(project.run_alone(notes, "picker", "K5").err, "global-buffer-overflow");
}

TEST_CASE("CMake, when it refuses to build without shared libraries") {
  const Project project;
  add_sources(project);
  project.add("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.10)
project(pick C)
option(BUILD_SHARED_LIBS "" ON)
if(NOT BUILD_SHARED_LIBS)
  message(FATAL_ERROR "There is nothing to build.")
endif()
add_library(pick src/pick.c)
)");
  check_mended(project.notes("mend"), "cmake");
}

TEST_CASE("Meson") {
  const Project project;
  SKIP_UNLESS(project.shell("command -v meson").status == 0, "meson is not installed");
  add_sources(project);
  project.add("meson.build", "project('pick', 'c')\nlibrary('pick', 'src/pick.c')\n");
  check_mended(project.notes("mend"), "meson");
}

TEST_CASE("Autotools") {
  const Project project;
  SKIP_UNLESS(project.shell("command -v autoreconf").status == 0, "autoconf is not installed");
  add_sources(project);
  project.add("configure.ac",
              "AC_INIT([pick], [1])\nAC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n");
  project.add("Makefile.in", "CC = @CC@\nall: src/pick.o\n");
  check_mended(project.notes("mend"), "autotools");
}

TEST_CASE("a checkout whose Automake files are stale, and from another version") {
  const Project project;
  SKIP_UNLESS(project.shell("command -v autoreconf").status == 0, "autoconf is not installed");
  add_sources(project);
  project.add(
      "configure.ac",
      "AC_INIT([pick], [1])\nAM_INIT_AUTOMAKE([foreign subdir-objects])\nAC_PROG_CC\n"
      "AC_PROG_RANLIB\nAC_CONFIG_HEADERS([config.h])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n");
  project.add("Makefile.am", "lib_LIBRARIES = libpick.a\nlibpick_a_SOURCES = src/pick.c\n");
  REQUIRE(
      project
          .shell("cd target && autoreconf -fi && "
                 "sed -i \"s/^am__api_version=.*/am__api_version='1.4'/\" configure && "
                 "sed -i 's/^\\$(ACLOCAL_M4):/& FORCE/' Makefile.in && echo FORCE: >>Makefile.in")
          .status == 0);
  check_mended(project.notes("mend"), "autotools");
}

TEST_CASE("a Makefile that names its own compiler, and a program that takes a file") {
  const Project project;
  add_sources(project);
  fs::remove(project / "target/fuzz/picker.c");
  project.add("examples/tool.c", kTool);
  project.add("src/pick.o", "left by an earlier build");
  project.add("Makefile", R"(CC = gcc
CFLAGS = -O3 -Werror -Isrc
tool: examples/tool.o src/pick.o ; $(CC) -s $^ -o $@
check: src/pick.o ; $(CC) $(CFLAGS) tests/check.c $^ -o run && ./run
)");
  project.add("crs.json", R"({"programs": ["./tool --fast @@"]})");
  const json::value notes = project.notes("mend");
  check_mended(notes, "make");
  check_tested(notes);
  CHECK(texts_at(notes, "harnesses") == Words{"tool"});
  CHECK_CONTAINS(project.run_alone(notes, "tool", "K5").err, "global-buffer-overflow");
}

TEST_CASE("a compile_commands.json from another machine") {
  const Project project;
  add_sources(project);
  project.add("src/pick.c", "#if NEEDED == 2\n" + std::string(kLibrary) + "#endif\n");
  project.add("compile_commands.json", R"([{"directory": "/home/a b/pick/build",
      "command": "gcc '-I/home/a b/pick/src' -DNEEDED=2 -fgcc-only -c ../src/pick.c", "file": "../src/pick.c"}])");
  check_mended(project.notes("mend"), "compile_commands");
}

TEST_CASE("loose sources, when the project's own build fails") {
  const Project project;
  add_sources(project);
  project.add("src/windows.c", "#include <windows.h>\n");
  project.add("Makefile", "all: ; absent-tool\n");
  check_mended(project.notes("mend"), "sources");
}

TEST_CASE("a single header, with harnesses that the user gives and chooses") {
  const Project project;
  project.add("pick.h", kHeader + ("#ifdef PICK_IMPLEMENTATION\n" +
                                   replace_all(kLibrary, "#include \"pick.h\"", "") + "#endif\n"));
  project.write("given/one.c", kHarness);
  project.write("given/two.c", kHarness);
  project.write("given/broken.c", "nonsense");
  const json::value notes =
      project.notes("describe", {"--input", "harness=given", "--set", "recon.harnesses=two"});
  CHECK(texts_at(notes, "harnesses") == Words{"two"});
  CHECK(member(notes, "crashes") == true);
  CHECK_CONTAINS(project.run_alone(notes, "two", "K5").err, "global-buffer-overflow");
}

TEST_CASE("the reference harness's config.yaml") {
  const Project project;
  add_sources(project);
  fs::remove(project / "target/fuzz/picker.c");
  project.add("entry.c", kTool);
  project.add("config.yaml",
              "\xEF\xBB\xBF# A target\r\nsource_root: /work\r\nbinary_path: /work/entry\r\n"
              "build_command: gcc -I/work/src -o /work/entry /work/entry.c /work/src/pick.c\r\n"
              "focus_areas:\r\n  - pick: the table\r\n");
  const json::value notes = project.notes("mend");
  check_mended(notes, "custom");
  CHECK(texts_at(notes, "focus_areas") == Words{"pick: the table"});
}

TEST_CASE("a config.yaml whose library is in a folder of its own, and set up by the Dockerfile") {
  const std::string library = GENERATE("src/", "");
  const Project project;
  project.add("entry.c", kTool);
  project.add("Dockerfile",
              "FROM gcc:14\nRUN apt-get update\nRUN cd /work/src && \\\n  sh setup\n");
  project.add("config.yaml",
              "source_root: /work/src\nbinary_path: /work/entry\ngithub_url: URL\ncommit: abc\n"
              "build_command: cd /work/src && make && gcc -I/work/src/src -o /work/entry "
              "/work/entry.c /work/src/src/pick.o\n");
  CHECK_THROWS_WITH(recipes_for(project / "target", {}, read_settings(project / "target")),
                    "config.yaml: the library is missing, and crs fetches nothing. Put URL at abc "
                    "in the target's folder src/");
  project.add_library(library + "src/");
  project.add(library + "Makefile", "include made.mk\n");
  project.add(library + "setup", "echo 'all: src/pick.o' >made.mk\n");
  const json::value notes = project.notes("mend");
  CHECK(text_at(notes, "path") == library + "src/pick.c");
  CHECK(member(notes, "crashes") == true);
  CHECK(member(notes, "mended_crashes") == false);
}

TEST_CASE("bad settings are refused with their cause") {
  CHECK(problem_with("crs.json", "\xEF\xBB\xBF{\"Flags\": \"-DA -DB\"}\r\n").empty());
  CHECK(problem_with("config.yaml", "{{ another tool's template").empty());
  CHECK_CONTAINS(problem_with("crs.json", "{\"flag\": []}"), "no member \"flag\"");
  CHECK_CONTAINS(problem_with("crs.json", "{\"flags\": [1]}"), "list of strings");
  CHECK_CONTAINS(problem_with("crs.json", "{\n\"flags\": }"), "line 2");
  CHECK_CONTAINS(problem_with("crs.json", "{\"seeds\": [\"../x\"]}"), "matches '../x'");
  CHECK_CONTAINS(problem_with("crs.json", "{\"system\": \"cmake\"}"), "no 'cmake' build");
  CHECK_CONTAINS(problem_with("crs.json", "{\"sanitizer\": \"heap\"}"), "no sanitizer 'heap'");
  CHECK_CONTAINS(problem_with("config.yaml", "build_command: [\n"), "config.yaml, line");
}

TEST_CASE("shell_words undoes shell_line") {
  std::mt19937 random(1);
  constexpr std::string_view kLetters = "ab \t'\"\\$-=";
  for (int round = 0; round < 500; ++round) {
    Words words(random() % 4);
    for (std::string& word : words)
      while (random() % 5) word += kLetters[random() % kLetters.size()];
    REQUIRE(shell_words(shell_line(words)) == words);
  }
  CHECK(shell_words(R"(-DA=\"b\" "c\d" e\ f)") == Words{"-DA=\"b\"", "c\\d", "e f"});
}

TEST_CASE("files are told apart by name") {
  for (const char* path : {"lib/fuzzy.c", "latest.c", "src/attest.h", "parser.y", "contest/a.cc"})
    CHECK(role_by_name(path) == FileRole::library);
  for (const char* path : {"fuzz/a.h", "a_fuzzer.cc", "tests/ossfuzz/a.c", "harness.c"})
    CHECK(role_by_name(path) == FileRole::harness);
  for (const char* path : {"tests/a.c", "a_test.cc", "test.c", "Test/data.txt", "run_tests.sh"})
    CHECK(role_by_name(path) == FileRole::test);
  for (const char* path : {"build.sh", "src/CMakeLists.txt", "Makefile.am", "crs.json"})
    CHECK(role_by_name(path) == FileRole::build);
  for (const char* path : {"README.md", "examples/a.c", "seeds/a.c"})
    CHECK(role_by_name(path) == FileRole::other);
}

}  // namespace crs::test
