#include <fmt/format.h>

#include <set>

#include "documents/escape.hpp"
#include "scripted_run.hpp"
#include "support/catch.hpp"

using namespace crs;
using namespace crs::test;

namespace {

std::vector<std::string> column(const json::array& rows, std::string_view name) {
  std::vector<std::string> values;
  for (const json::value& row : rows) values.push_back(text_at(row, name));
  return values;
}

using Texts = std::vector<std::string>;

json::object triage_of(json::array findings) {
  return artifact("triage/1", json::object{{"findings", std::move(findings)}});
}

}  // namespace

TEST_CASE("reproduced bugs get folders, and their patches the same numbers") {
  const ScriptedRun run(typical_script());
  const Result result = run.run();
  INFO(result.err);
  REQUIRE(result.status == 0);

  const json::value triage = run.read_json("results/TRIAGE.json");
  const json::array& ranking = array_at(triage, "ranking");
  CHECK(column(ranking, "name") == Texts{"bug_00", "bug_01", "bug_02", "f001"});
  CHECK(column(ranking, "status") ==
        Texts{"patch verified", "patch failed", "no patch", "unproven"});
  CHECK(column(array_at(triage, "findings"), "bug") ==
        Texts{"", "bug_00", "bug_01", "bug_02", "", ""});
  CHECK_FALSE(run.has("results/bugs/bug_03"));

  CHECK(run.read("results/bugs/bug_00/pov") == "index 8");
  CHECK(run.read("results/bugs/bug_00/inputs/crash") == "index 8, at length");
  CHECK(files_below(run / "results/bugs/bug_00/inputs").size() == 2);
  CHECK_CONTAINS(run.read("results/bugs/bug_00/sanitizer.txt"), "AddressSanitizer");
  const json::value report = run.read_json("results/bugs/bug_00/report.json");
  CHECK(text_at(member(report, "crash"), "crash_type") == "global-buffer-overflow");
  CHECK(column(array_at(report, "members"), "source") == Texts{"a/crash", "b/crash"});
  const std::string tamed = files_below(run / "results/bugs/bug_01/inputs").at(0);
  CHECK(shell_quote(tamed) == tamed);

  CHECK(run.read("results/PATCHES/bug_00/patch.diff") == kFix);
  CHECK(text_at(run.read_json("results/PATCHES/bug_01/patch_result.json"), "verified") ==
        "ladder_failed");
  CHECK_FALSE(run.has("results/PATCHES/bug_02"));
  CHECK(run.read("results/PATCHES/bug_03/patch.diff") == "the user's");
  const json::value patches = run.read_json("results/PATCHES.json");
  CHECK(column(array_at(patches, "findings"), "bug") == Texts{"bug_00", "bug_01", "bug_00"});
  CHECK(member(patches, "summary") == parse_json(R"({"input_count": 4, "patched": 3, "no_patch": 1,
      "accepted": 0, "rejected": 0, "ladder_passed": 1, "verified": 1, "needs_review": 0,
      "already_applied": 0, "failed": 2, "untested": 0})"));
  CHECK_CONTAINS(run.read("results/PATCHES.md"), "No edit bounds the recursion.");
  CHECK_CONTAINS(run.read("results/PATCHES.md"),
                 "| behaviour | not checked | There is no corpus. |");
  CHECK_CONTAINS(run.read("results/TRIAGE.md"),
                 "6 inputs: 3 bugs, 1 unproven finding, 1 duplicate and 1 set aside.");
  for (const std::string& text :
       {result.out, run.read("results/TRIAGE.md"), run.read("results/PATCHES.md")})
    CHECK_FALSE(contains(text, "\x1b"));

  const Result without_build = run.shell("results/bugs/bug_00/reproduce.sh");
  CHECK(without_build.status == 2);
  CHECK_CONTAINS(without_build.err, "had no build");

  const size_t next = result.out.find("patch -p1");
  REQUIRE(next != std::string::npos);
  CHECK(run.shell(result.out.substr(next, result.out.find('\n', next) - next)).status == 0);
  CHECK_CONTAINS(run.read("target/lib.c"), "index >= 8");
}

TEST_CASE("a patch with doubts needs review everywhere, and is never offered as a fix") {
  const ScriptedRun run(
      script_with_second_result({{"doubts", json::array{"Line 4 never ran.", kHostile}}}));
  const Result result = run.run();
  INFO(result.err);
  REQUIRE(result.status == 0);
  CHECK_CONTAINS(result.out, "patch needs review");
  CHECK_CONTAINS(result.out, "PATCHES.md\n");
  CHECK_FALSE(contains(result.out, "patch -p1"));
  for (const std::string file :
       {"TRIAGE.md", "PATCHES.md", "findings.sarif", "bugs/bug_00/report.json", "report.html"}) {
    const std::string text = run.read("results/" + file);
    CHECK_CONTAINS(text, "needs review");
    CHECK_CONTAINS(text, "Line 4 never ran.");
    CHECK_FALSE(contains(text, "\x1b"));
  }
  CHECK_CONTAINS(run.read("results/TRIAGE.md"), "never ran.\n- " + report::markdown_text(kHostile));
  CHECK_FALSE(contains(run.read("results/findings.sarif"), "\"fixes\""));
  CHECK_FALSE(contains(run.read("results/findings.sarif"), "verified"));
  const json::value patches = run.read_json("results/PATCHES.json");
  CHECK(patches.at_pointer("/summary/ladder_passed") == 1);
  CHECK(patches.at_pointer("/summary/needs_review") == 1);
  CHECK(patches.at_pointer("/summary/verified") == 0);
  CHECK(array_at(patches, "unfixed").size() == 3);
}

TEST_CASE("a fix that the target has is shown as such, and not offered") {
  const ScriptedRun run(script_with_second_result({{"already_applied", true}}));
  const Result result = run.run();
  REQUIRE(result.status == 0);
  CHECK_CONTAINS(result.out, "patch already applied");
  CHECK_FALSE(contains(result.out, "patch -p1"));
  CHECK_CONTAINS(run.read("results/PATCHES.md"), "there is nothing to apply");
  CHECK_FALSE(contains(run.read("results/findings.sarif"), "\"fixes\""));
}

TEST_CASE("a patch that got no verdict is listed as untested") {
  json::array script = typical_script();
  for (const char* finding : {"f004", "f002"}) {
    script.push_back(artifact("patch/1", json::string(std::string("for ") + finding)));
    script.back().as_object()["labels"] = json::object{{"finding", finding}};
  }
  const ScriptedRun run(script);
  REQUIRE(run.run().status == 0);
  const json::value patches = run.read_json("results/PATCHES.json");
  CHECK(column(array_at(patches, "findings"), "status") == Texts{"patch verified", "patch failed",
                                                                 "patch untested", "patch failed",
                                                                 "patch untested"});
  CHECK(patches.at_pointer("/summary/ladder_passed") == 1);
  CHECK(run.read("results/PATCHES/bug_02/patch.diff") == "for f004");
  CHECK(run.read("results/PATCHES/bug_04/patch.diff") == "for f002");
  CHECK(run.read_json("results/TRIAGE.json").at_pointer("/ranking/2/status") == "patch untested");
  CHECK_CONTAINS(run.read("results/PATCHES.md"), "No verifier gave a verdict on it.");
}

TEST_CASE("the option --fail-on counts only proven bugs that the baseline does not know") {
  // The HIGH ones are unproven and known. The new one is MEDIUM.
  const ScriptedRun run(typical_script());
  CHECK(run.run("--fail-on high").status == 0);
  CHECK(run.run("--fail-on medium").status == 1);
}

TEST_CASE("a bug that triage did not rate fails at every level") {
  const ScriptedRun run(
      {artifact("pov/1", "x", "x"),
       triage_of({parse_json(R"({"id": "a", "verdict": "true_positive", "inputs": ["@x@"]})")})});
  CHECK(run.run("--fail-on high").status == 1);
  CHECK(run.read("results/bugs/bug_00/pov") == "x");
  CHECK(integer_at(member(run.read_json("results/TRIAGE.json"), "summary"), "true_positives") == 1);
}

TEST_CASE("a run that fails before triage does not claim that there are no bugs") {
  const ScriptedRun run({json::object{{"fail", "missing.h was not found"}}});
  const Result result = run.run();
  CHECK(result.status == 3);
  CHECK_FALSE(contains(result.out, "No bug"));
  CHECK_FALSE(run.has("results/findings.sarif"));
  CHECK_CONTAINS(run.read("results/report.html"), "missing.h was not found");
}

TEST_CASE("a stopped run gets its results so far, marked as partial") {
  ScriptedRun run({});
  json::array script = typical_script();
  script.push_back(json::object{{"wait", (run / "waiting").string()}});
  run.write("target/script.json", compact_json(script));
  run.shell(
      fmt::format("set -m; {} & while [ ! -e waiting ] && kill -0 $!; do sleep 0.02; done; "
                  "kill -INT $!; wait $!",
                  run.command()));
  CHECK(run.read("results/bugs/bug_00/pov") == "index 8");
  CHECK_CONTAINS(run.read("results/TRIAGE.md"), "These results are partial.");
}

TEST_CASE("long lists are cut for people and GitHub, and whole in TRIAGE.json") {
  json::array findings;
  for (int index = 0; index < 5001; ++index)
    findings.push_back(
        json::object{{"id", fmt::format("f{}", index)}, {"verdict", "true_positive"}});
  const ScriptedRun run({triage_of(std::move(findings))});
  REQUIRE(run.run().status == 0);
  const json::value triage = run.read_json("results/TRIAGE.json");
  const Texts identities = column(array_at(triage, "ranking"), "identity");
  CHECK(std::set(identities.begin(), identities.end()).size() == 5001);
  CHECK_CONTAINS(run.read("results/TRIAGE.md"), "4001 more are in the JSON file.");
  const json::value sarif = run.read_json("results/findings.sarif");
  CHECK(sarif.at_pointer("/runs/0/results").as_array().size() == 5000);
  CHECK_CONTAINS(compact_json(sarif.at_pointer("/runs/0/invocations")), "1 lower-ranked");
}
