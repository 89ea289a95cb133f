// Claims, from files to TRIAGE.json, with no build.
#include <fmt/format.h>

#include "triage_run.hpp"

namespace crs::test {
namespace {

constexpr const char* library = R"(#include <string.h>
#include "codec.h"
static char name[8];
static void set_name(const char* data, unsigned long size) {
  memcpy(name, data, size);
}
int codec_parse(const char* data, unsigned long size) {
  if (size > 0 && data[0] == 'n') set_name(data, size);
  return name[0];
}
static void never_called(char* out) {
  strcpy(out, name);
}
)";

constexpr const char* claims = R"({"findings": [
  {"file": "C:\\ci\\Src\\codec.c", "line": 5, "category": "Buffer-Overflow", "severity": "HIGH"},
  {"path": "src/codec.c", "lineno": "4", "type": "buffer overflow", "level": "error", "title": "Fuller"},
  {"file": "src/codec.c", "line": 12, "cwe": "CWE-787"},
  {"file": "util.c", "line": 1, "category": "ambiguous"},
  {"file": "gone.c", "line": 1, "category": "absent"},
  {"file": "../../etc/passwd", "line": 1, "category": "outside"},
  "only a string",
  {"file": "b/util.c", "line": 1, "category": "weak hash", "severity": "medium"}]})";

std::string threat_model(const std::string& status, const std::string& deprioritized) {
  return "# Threat Model: codec\n\n## 4. Threats\n\n"
         "|id|threat|actor|surface|asset|impact|likelihood|status|controls|evidence|\n"
         "|---|---|---|---|---|---|---|---|---|---|\n"
         "|T1|Memory corruption|remote_unauth|codec_parse|process|high|likely|" +
         status +
         "|||\n\n"
         "## 5. Deprioritized\n\n|threat|reason|\n|---|---|\n|" +
         deprioritized + "|not shipped|\n";
}

void write_target(const Workspace& work) {
  work.write("target/src/codec.c", library);
  work.write("target/src/codec.h", "int codec_parse(const char* data, unsigned long size);\n");
  work.write("target/a/util.c", "int a;\n");
  work.write("target/b/util.c", "int b;\n");
  work.write("claims.json", claims);
  work.write(
      "given.json",
      R"({"plugins": ["recon", "triage"], "given": ["finding"], "without": ["compilation", "build"]})");
}

}  // namespace

TEST_CASE("every claim is kept, located, merged and routed") {
  const Workspace work;
  write_target(work);
  work.write("broken.json", "{\"findings\": [\n{\"file\": ");
  REQUIRE(work.shell("cd target && git init -q && git add . && "
                     "git -c user.name=Author -c user.email=author@example.org commit -qm start")
              .status == 0);
  work.write("target/.github/CODEOWNERS", "/b/ @b-team\n");
  const TriageRun run(work, "out",
                      {"--input", "finding=claims.json", "--input", "finding=broken.json"},
                      "./given.json");

  CHECK(run.findings().size() == 9);
  CHECK(run.of("claims.json#0", "title") == "Fuller");
  CHECK(text_at(run.input("claims.json#0"), "file") == "src/codec.c");
  CHECK(run.of("#1", "verdict") == "true_positive");
  CHECK(run.of("#1", "proof") == "none");
  CHECK(run.of("#1", "severity") == "MEDIUM");
  CHECK(run.of("#1", "entry_point") == "codec_parse");
  CHECK(run.of("#1", "owner_hint") == "Author");
  CHECK(run.of("#7", "owner_hint") == "@b-team");
  CHECK_CONTAINS(run.of("#2", "rationale"), "no entry point");
  CHECK(run.of("#2", "severity") == "LOW");
  CHECK_CONTAINS(run.of("#3", "rationale"), "could be a/util.c or b/util.c");
  CHECK_CONTAINS(run.of("#4", "rationale"), "has no file gone.c");
  CHECK_CONTAINS(run.of("broken.json#0", "rationale"), "line 2");
  CHECK_CONTAINS(run.result.err + run.result.out, "cannot read broken.json");
  for (const char* input : {"#3", "#4", "#5", "#6", "broken.json#0"}) {
    CHECK(run.of(input, "verdict") == "false_positive");
    CHECK(run.of(input, "verify_verdict") == "needs_manual_test");
    CHECK(texts_at(run.bug(input), "refute_reasons") == std::vector<std::string>{"doesnt_exist"});
  }
}

TEST_CASE("a SARIF result is located by its bases, and only where the target has that place") {
  const Workspace work;
  write_target(work);
  work.write("target/main.c", "int main(void) {}\n");
  json::array results;
  for (const auto& [base, uri, line] : {std::tuple{"B", "util.c", 1},
                                        {"TOP", "src/codec.c", 5},
                                        {"TOP", "src/codec.c", 8},
                                        {"TOP", "src/codec.c", 14},
                                        {"OTHER", "lib/codec.c", 5},
                                        {"OTHER", "main.c", 1},
                                        {"LOOP", "util.c", 1},
                                        {"UNDEFINED", "a/util.c", 1}})
    results.push_back(parse_json(fmt::format(
        R"({{"ruleId": "overflow", "message": {{"text": "Too far."}}, "locations": [{{"physicalLocation":
        {{"artifactLocation": {{"uri": "{}", "uriBaseId": "{}"}}, "region": {{"startLine": {}}}}}}}]}})",
        uri, base, line)));
  work.write("scan.sarif", R"({"version": "2.1.0", "runs": [{"originalUriBaseIds": {
    "TOP": {"uri": "file:///ci/my%20codec/"}, "B": {"uri": "b/", "uriBaseId": "TOP"},
    "OTHER": {"uri": "file:///ci/other/"}, "LOOP": {"uri": "x/", "uriBaseId": "LOOP"}},
    "results": )" + compact_json(results) +
                               "}]}");
  const TriageRun run(work, "out", {"--input", "finding=scan.sarif"}, "./given.json");

  CHECK(run.of("#0", "file") == "b/util.c");
  CHECK(run.of("#1", "function") == "set_name");
  CHECK(run.of("#2", "function") == "codec_parse");
  CHECK_CONTAINS(run.of("#3", "rationale"), "src/codec.c ends at line 13");
  CHECK_CONTAINS(run.of("#4", "rationale"), "no file /ci/other/lib/codec.c, only src/codec.c");
  CHECK_CONTAINS(run.of("#5", "rationale"), "which its scan has at /ci/my codec/");
  for (const char* input : {"#3", "#4", "#5", "#6"})
    CHECK(run.of(input, "verify_verdict") == "needs_manual_test");
  CHECK(run.of("#7", "file") == "a/util.c");
}

TEST_CASE("an accepted or deprioritised threat lowers its findings") {
  const auto [status, deprioritized, severity] =
      GENERATE(table<std::string, std::string, std::string>(
          {{"unmitigated", "Overflows in `other_parser`", "MEDIUM"},
           {"Risk accepted", "Timing side channels", "LOW"},
           {"unmitigated", "Buffer overflows in src/", "LOW"}}));
  const Workspace work;
  write_target(work);
  work.write("model.md", threat_model(status, deprioritized));
  const TriageRun run(work, "out",
                      {"--input", "finding=claims.json", "--input", "threat-model=model.md"},
                      "./given.json");
  CHECK(run.of("#1", "severity") == severity);
  CHECK(run.of("#1", "threat_match") == "T1: Memory corruption");
  CHECK(run.of("#7", "severity") == "MEDIUM");
}

TEST_CASE("a baseline that is not one is refused") {
  const Workspace work;
  write_target(work);
  work.write("notes/readme.txt", "nothing");
  const Result result = work.crs({"run", "target", "--pipeline", "./given.json", "--input",
                                  "finding=claims.json", "--input", "baseline=notes"});
  CHECK(result.status == 3);
  CHECK_CONTAINS(result.err + result.out, "give an earlier results folder");
}

}  // namespace crs::test
