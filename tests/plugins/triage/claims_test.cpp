// Each format of finding, on its own.
#include <random>

#include "claims/claim.hpp"
#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::triage {
namespace {

constexpr const char* sarif = R"({"version": "2.1.0", "runs": [{
  "tool": {"driver": {"name": "t", "rules": [{"id": "copy", "defaultConfiguration": {"level": "error"},
    "properties": {"tags": ["external/cwe/cwe-787"]}, "messageStrings": {"m": {"text": "Copy {0}"}}}]}},
  "artifacts": [{"location": {"uri": "file:///ci/my%20src/a.c"}}],
  "results": [{"ruleIndex": 0, "message": {"id": "m", "arguments": ["name"]}, "locations": [{
    "physicalLocation": {"artifactLocation": {"index": 0}, "region": {"startLine": 12}}}]}]}]})";

const std::vector<std::string> spellings = {
    sarif,
    R"({"findings": [{"file": "a.c", "line": 12, "severity": "HIGH", "title": "Copy name"}]})",
    R"([{"Location": {"File": "a.c", "Line": "L12-14"}, "Risk": "Critical", "Summary": "Copy name"}])",
    R"({"vulnerabilities": [{"filename": "a.c:12:3", "priority": 9.1, "name": "Copy name"}]})",
    R"({"results": [{"path": "a.c", "start": {"line": 12}, "extra": {"message": "Copy name", "severity": "ERROR"}}]})",
    "{\"file\": \"a.c\", \"line_number\": 12, \"level\": \"error\", \"message\": \"Copy name\"}\n",
    ("# Audit\n\n|File|Title|\n|-|-|\n|a.c:12|Summary row|\n\n## Copy name\n\n- **File:** "
     "`a.c:12`\n"
     "- **Severity**: High\n\n### Description\n\nText.\n```\n# not a heading\n```\n"),
    ("## Copy name\n\n| Field | Value |\n|---|---|\n| Location | [a.c line 12](url) |\n| Severity "
     "| "
     "high |\n"),
    ("Findings\n\n| Severity | Finding | File | Line |\n|:-|-|-|-:|\n| HIGH | Copy name | a.c | 12 "
     "|\n"),
    "```json\n[{\"file\": \"a.c:12\", \"risk\": \"high\", \"title\": \"Copy name\"}]\n```",
    "Title: Copy name\nFile: a.c\nLine: 12\nSeverity: high\n",
    "a.c:12:3: error: Copy name [check]\n"};

}  // namespace

TEST_CASE("a number in brackets is a line only after the file's name") {
  for (const char* text :
       {R"([{"file": "src/util (1).c", "line": 12}])", R"([{"file": "src/util (1).c:12"}])",
        R"json([{"file": "src/util (1).c(12)"}])json",
        "## Copy\n\nSee src/util (1).c:12 for it.\n"}) {
    INFO(text);
    const Claims claims = claims_in_text(text);
    REQUIRE(claims.size() == 1);
    CHECK(claims[0].file == "src/util (1).c");
    CHECK(claims[0].line == 12);
  }
}

TEST_CASE("one finding reads the same in every format, however it was saved") {
  for (const std::string& clean : spellings) {
    for (const std::string& text :
         {clean, "\xef\xbb\xbf\r\n" + replace_all(clean, "\n", "\r\n") + "\r\n",
          replace_all(clean, "\n", "\r"), replace_all(clean, " ", "\u00a0"),
          replace_all(clean, "Copy", "\x1b[31mCopy")}) {
      INFO(text);
      const Claims claims = claims_in_text(text);
      REQUIRE(claims.size() == 1);
      CHECK(claims[0].problem.empty());
      CHECK(claims[0].file.ends_with("a.c"));
      CHECK(claims[0].line == 12);
      CHECK(claims[0].severity == "HIGH");
      CHECK(claims[0].title == "Copy name");
    }
  }
}

TEST_CASE("SARIF gives its rule, CWE, decoded path and suppressions") {
  const Claim claim = claims_in_text(sarif).at(0);
  CHECK(claim.category == "copy");
  CHECK(claim.cwe == 787);
  CHECK(claim.file == "/ci/my src/a.c");
  CHECK(claim.dismissal.empty());
  const std::string suppressed = replace_all(
      sarif, "\"ruleIndex\"", R"("suppressions": [{"justification": "Checked"}], "ruleIndex")");
  CHECK_CONTAINS(claims_in_text(suppressed).at(0).dismissal, "Checked");
}

TEST_CASE("clang's own SARIF is read") {
  const test::Workspace work;
  work.write("a.c", "int f(void) {\n  int* p = 0;\n  return *p;\n}\n");
  SKIP_UNLESS(work.shell("clang-19 --analyze --analyzer-output sarif -o a.sarif a.c").status == 0,
              "clang-19 is not installed");
  const Claim claim = read_claims(work / "a.sarif", "a.sarif").at(0);
  CHECK(claim.category == "core.NullDereference");
  CHECK(claim.line == 3);
}

TEST_CASE("a bad line of JSON Lines does not stop the rest") {
  const Claims claims = claims_in_text("{\"file\": \"a.c\"}\n{\"file\": \n\n{\"file\": \"b.c\"}\n");
  REQUIRE(claims.size() == 3);
  CHECK_CONTAINS(claims[1].problem, "line 2");
  CHECK(claims[2].file == "b.c");
}

TEST_CASE("each pasted report, and each listed place, is a claim") {
  const std::string report =
      "==1==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000008 (pc 0x1 T0)\n"
      "    #0 0x51 in parse /home/me/lib/a.c:7:3\n";
  const Claims pasted = claims_in_text("[12:00] it crashed twice:\n" + report + report);
  REQUIRE(pasted.size() == 2);
  CHECK(pasted[1].category == "null-dereference");
  CHECK(pasted[1].line == 7);
  const Claims quoted = claims_in_text("## Crash on empty input\n\n```\n" + report + "```\n");
  REQUIRE(quoted.size() == 1);
  CHECK(quoted[0].title == "Crash on empty input");
  CHECK(quoted[0].file == "/home/me/lib/a.c");
  CHECK(claims_in_text("# Notes\n\n- overflow at a.c:3\n- leak in `b.c:9`\n").size() == 2);
}

TEST_CASE("what holds no findings says why") {
  CHECK_CONTAINS(claims_in_text("").at(0).problem, "empty");
  CHECK_CONTAINS(claims_in_text("\xff\xfe{").at(0).problem, "UTF-16");
  CHECK_CONTAINS(claims_in_text(std::string("a\0b", 3)).at(0).problem, "--input pov=");
  CHECK_CONTAINS(claims_in_text("Hello.").at(0).problem, "no format that crs knows");
  CHECK(!claims_in_text(std::string(100000, '[')).at(0).problem.empty());
  CHECK(claims_in_text(R"({"findings": []})").empty());
}

TEST_CASE("a line survives padding, fences, quotes and a spreadsheet's exponent") {
  for (
      const char* text :
      {"==1== Invalid read of size 1  \n==1==    at 0x1: f (a.c:12)  \n==1==  \n",
       "```csv\nFile,Line,Message\na.c,1.2E+01,Overflow\n```",
       R"([{"kind": "warning", "message": "m", "locations": [{"caret": {"file": "a.c", "line": "12"}}]}])"}) {
    INFO(text);
    const Claims claims = claims_in_text(text);
    REQUIRE(claims.size() == 1);
    CHECK(claims[0].line == 12);
  }
}

TEST_CASE("each document of clang-tidy's YAML is read, and a stray comma is an error") {
  const std::string document =
      "---\nMainSourceFile: a.c\nDiagnostics:\n  - Message: Null\n    FilePath: a.c\n...\n";
  CHECK(claims_in_text(document + document).size() == 2);

  const Claims claims = claims_in_text(document + "---\n,\nMainSourceFile: a.c\n");
  REQUIRE(claims.size() == 1);
  CHECK_CONTAINS(claims[0].problem, "stray text from line 8");
}

TEST_CASE("a damaged file gives claims or a reason, and never an exception") {
  std::mt19937 dice(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text = spellings[dice() % spellings.size()];
    for (int edit = 0; edit < 3; ++edit)
      text[dice() % text.size()] = "{}[]\":|#`%\n9\xff"[dice() % 13];
    INFO(text);
    for (const Claim& claim : claims_in_text(text)) REQUIRE(claim.line >= 0);
  }
}

}  // namespace crs::triage
