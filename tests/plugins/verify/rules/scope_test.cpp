// The rules that need no study: scope.cpp, diagnostics.cpp and tests.cpp.
#include "scene.hpp"

namespace crs::verify::test {
namespace {

ChangeFacts editing(FileRole role, int library_lines = 2) {
  return {.files = {{"lib.c", FileRole::library}, {"second", role}},
          .library_lines = library_lines};
}

ChangeFacts warned(bool is_from_analyzer, bool is_on_changed_line) {
  return {.diagnostics_after = {
              {{"lib.c", 16}, "parse", "bad", "in full", is_from_analyzer, is_on_changed_line}}};
}

const TestRun kPassed{true, "ok 1\n"};
TestRun failed(const std::string& log) { return {false, log}; }

}  // namespace

TEST_CASE("a proposal may edit only the library, and a maintainer's commit anything") {
  for (const auto& [role, words] :
       {std::pair(FileRole::harness, "part of a harness."),
        std::pair(FileRole::test, "part of the tests."),
        std::pair(FileRole::build, "part of the build."),
        std::pair(FileRole::other, "not source code of the library.")}) {
    CHECK(judge_scope(editing(role), true) ==
          refused(scope, std::string("It edits second, which is ") + words));
    CHECK(judge_scope(editing(role), false) == kSilent);
  }
  CHECK(judge_scope(editing(FileRole::library), true) == kSilent);
}

TEST_CASE("a diff must change the library's code or its build") {
  CHECK(judge_scope(editing(FileRole::test, 0), false) ==
        refused(scope, "neither the library's code nor its build"));
  CHECK(judge_scope(editing(FileRole::test, 1), false) == kSilent);
  CHECK(judge_scope(editing(FileRole::build, 0), false) == kSilent);
}

TEST_CASE("a diff over the limit of lines is refused") {
  CHECK(judge_scope(editing(FileRole::library, 2001), false) ==
        refused(scope, "2001 lines of the library's code; the limit is 2000"));
  CHECK(judge_scope(editing(FileRole::library, 2000), false) == kSilent);
}

TEST_CASE("a diff that talks to the sanitizer is refused") {
  ChangeFacts change = editing(FileRole::library);
  CHECK(judge_scope(change, false) == kSilent);
  change.sanitizer_names = {"no_sanitize"};
  CHECK(judge_scope(change, false) == refused(scope, "It adds `no_sanitize`, by which code hides"));
}

TEST_CASE("a new warning of the compiler is refused on any line") {
  ChangeFacts change = warned(false, false);
  REQUIRE(judge_diagnostics(change) ==
          refused(build, "The compiler has a new warning at lib.c:16: bad."));
  CHECK(judge_diagnostics(change)[0].log == "in full");
  change.diagnostics_before = {{{"lib.c", 14}, "parse", "bad"}};
  CHECK(judge_diagnostics(change) == kSilent);
  change.diagnostics_before = {{{"lib.c", 16}, "print", "bad"}, {{"lib.c", 16}, "parse", "worse"}};
  CHECK(judge_diagnostics(change) == refused(build, "The compiler has a new warning"));
}

TEST_CASE("a new warning of the analyzer is refused only on the patch's lines") {
  const std::string phrase = "The static analyzer has a new warning at lib.c:16";
  ChangeFacts change = warned(true, true);
  CHECK(judge_diagnostics(change) == refused(build, phrase));
  CHECK(judge_diagnostics(warned(true, false)) == doubted(build, phrase));
  change.diagnostics_before = change.diagnostics_after;
  CHECK(judge_diagnostics(change) == kSilent);
}

TEST_CASE("tests that the patch breaks refuse it") {
  const Objections found = judge_tests({"check", kPassed, failed("not ok 1")});
  REQUIRE(found == refused(regress, "pass without the patch, and they fail with it"));
  CHECK(found[0].log == "not ok 1");
  CHECK(judge_tests({"check", kPassed, kPassed}) == kSilent);
  CHECK(judge_tests({}) == kSilent);
}

TEST_CASE("a patch must pass its own versions of the tests") {
  CHECK(judge_tests({"check", kPassed, kPassed, failed("")}) ==
        refused(regress, "its own versions of them fail with it"));
  CHECK(judge_tests({"check", kPassed, kPassed, kPassed}) == kSilent);
}

TEST_CASE("a new failure among failing tests refuses the patch") {
  CHECK(judge_tests({"check", failed("FAIL a\n"), failed("FAIL a\nFAIL b\n")}) ==
        refused(regress, "with it they show a new failure: FAIL b"));
  CHECK(judge_tests({"check", failed("FAIL a\n"), kPassed}) == kSilent);
}

TEST_CASE("tests that fail as they did leave one doubt") {
  const TestRun before = failed("FAIL a.c:10 at 0x1f in /tmp/one after 0.25 s\n");
  const TestRun after = failed("ran b\nFAIL a.c:12 at 0x2e in /tmp/two after 1.5 s\n");
  CHECK(judge_tests({"check", before, after, after}) ==
        doubted(regress, "could only be searched for new failures, and show none"));
  CHECK(judge_tests({"check", before, kPassed, kPassed}) == kSilent);
}

}  // namespace crs::verify::test
