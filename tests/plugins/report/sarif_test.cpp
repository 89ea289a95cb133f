#include "documents/sarif.hpp"

#include <fmt/format.h>

#include <random>

#include "scripted_run.hpp"
#include "support/catch.hpp"

using namespace crs;
using namespace crs::test;

namespace {

/// As SARIF defines it: a region with no end column runs to the end of its last line.
size_t offset_of(const std::string& text, int64_t line, int64_t column) {
  size_t at = 0;
  while (--line > 0) at = text.find('\n', at) + 1;
  return column > 0 ? at + column - 1 : std::min(text.find('\n', at), text.size());
}

std::string after_fix(std::string text, const json::value& result) {
  const json::array& edits =
      result.at_pointer("/fixes/0/artifactChanges/0/replacements").as_array();
  for (auto edit = edits.rbegin(); edit != edits.rend(); ++edit) {
    const json::value& region = member(*edit, "deletedRegion");
    const size_t start =
        offset_of(text, integer_at(region, "startLine"), integer_at(region, "startColumn"));
    const size_t end =
        offset_of(text, integer_at(region, "endLine"), integer_at(region, "endColumn"));
    text.replace(start, end - start, text_at(member(*edit, "insertedContent"), "text"));
  }
  return text;
}

std::string random_file(std::mt19937& dice) {
  std::string text = "first\n";
  for (size_t count = dice() % 5; count > 0; --count) text += fmt::format("line {}\n", dice() % 4);
  return dice() % 3 == 0 ? text + "last" : text;
}

}  // namespace

TEST_CASE("findings.sarif follows the rules of GitHub code scanning") {
  const ScriptedRun run(typical_script());
  REQUIRE(run.run("--set report.path_prefix=libs/one/").status == 0);
  const json::value log = run.read_json("results/findings.sarif");
  const json::array& results = log.at_pointer("/runs/0/results").as_array();
  const json::array& rules = log.at_pointer("/runs/0/tool/driver/rules").as_array();
  REQUIRE(results.size() == 4);
  std::vector<std::string> scores;
  for (const json::value& result : results) {
    const json::value& rule = rules.at(integer_at(result, "ruleIndex"));
    CHECK(text_at(rule, "id") == text_at(result, "ruleId"));
    scores.push_back(text_at(member(rule, "properties"), "security-severity"));
    const json::value& file = result.at_pointer("/locations/0/physicalLocation/artifactLocation");
    CHECK(text_at(file, "uri").starts_with("libs/one/"));
    CHECK(member(result, "fixes").is_array() == (&result == &results[0]));
  }
  CHECK(scores == std::vector<std::string>{"8.0", "5.5", "3.0", "1.0"});

  const json::value& fixed = results[0];
  CHECK(fixed.at_pointer("/partialFingerprints/primaryLocationLineHash") == "abc:1");
  CHECK(text_at(fixed, "baselineState") == "unchanged");
  CHECK(rules[0].at_pointer("/properties/tags/1") == "external/cwe/cwe-125");
  CHECK(fixed.at_pointer("/stacks/0/frames").as_array().size() == 2);
  CHECK(fixed.at_pointer("/codeFlows/0/threadFlows/0/locations/0/location/physicalLocation/"
                         "artifactLocation/uri") == "libs/one/fuzz%20me.c");
  CHECK(after_fix(kSource, fixed) == replace_all(kSource, "> 8", ">= 8"));
}

TEST_CASE("findings.sarif is valid against the SARIF schema") {
  const fs::path schema = shared_data() / "sarif-schema-2.1.0.json";
  const ScriptedRun run(typical_script());
  SKIP_UNLESS(fs::exists(schema), "there is no " + schema.string());
  SKIP_UNLESS(run.shell("/usr/bin/python3 -c 'import jsonschema'").status == 0,
              "needs python3-jsonschema");
  REQUIRE(run.run().status == 0);
  const Result checked = run.shell("/usr/bin/python3 -m jsonschema -i results/findings.sarif " +
                                   shell_quote(schema.string()));
  INFO(checked.err);
  CHECK(checked.status == 0);
}

TEST_CASE("a SARIF fix makes the same file as its diff") {
  const json::value triage = parse_json(R"({"findings": [{"id": "a", "verdict": "true_positive"}],
      "ranking": [{"finding": "a", "patch": "p", "status": "patch verified"}]})");
  const json::value summary = parse_json(R"({"findings": [{"name": "p"}]})");
  std::mt19937 dice(1);
  for (int round = 0; round < 300; ++round) {
    const std::string before = random_file(dice);
    const std::string after = random_file(dice);
    if (before == after) continue;
    const report::Results results("t", triage, summary, {{"p", make_diff("a.c", before, after)}});
    const json::value log =
        report::sarif_log(results, {[&](const std::string&) { return before; }});
    INFO(before << "\n---\n" << after);
    REQUIRE(after_fix(before, log.at_pointer("/runs/0/results/0")) == after);
  }
}
