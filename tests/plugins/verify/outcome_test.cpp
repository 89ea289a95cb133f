#include <crs/toolkit/outcome.hpp>
#include <crs/toolkit/text.hpp>
#include <map>
#include <set>

#include "support/catch.hpp"

using namespace crs;

namespace {

/// f1 has inputs a, b and c; f4 has d; f5 has none.
const json::value kTriage = parse_json(R"({"findings": [
  {"id": "f1", "verdict": "true_positive", "severity": "HIGH", "line": 10, "input": "a", "inputs": ["a", "b", "c"]},
  {"id": "f4", "verdict": "true_positive", "severity": "LOW", "line": 40, "input": "d", "inputs": ["d"]},
  {"id": "f5", "verdict": "true_positive", "severity": "LOW", "line": 50, "proof": "none"},
  {"id": "f2", "verdict": "duplicate", "duplicate_of": "f1", "input": "b"},
  {"id": "f3", "verdict": "duplicate", "duplicate_of": "f1", "input": "c"}]})");

JudgedPatch patch(const std::string& name, const std::string& members,
                  const std::string& verified = "ladder_passed") {
  json::object result = parse_json("{" + members + "}").as_object();
  result["verified"] = verified;
  return {.patch = name, .diff = {}, .result = result, .bug = {}};
}

/// Each bug's inputs and best patch, as in "abc:p".
using Summary = std::map<std::string, std::string>;

Summary summary_of(const Conclusion& conclusion) {
  Summary summary;
  for (const FinalBug& one : conclusion.bugs) {
    std::string& text = summary[one.bug.id];
    for (const BugInput& input : one.bug.inputs) text += input.artifact;
    text += ":" + (one.best_patch ? conclusion.patches[*one.best_patch].patch : "");
  }
  return summary;
}

const std::string kBoth = R"("findings": ["f4", "f1"], "silenced": ["a", "b", "c", "d"])";

}  // namespace

TEST_CASE("bugs that one minimal patch silences are merged") {
  const Conclusion conclusion = conclude(kTriage, {patch("p", kBoth + R"(, "minimal": true)")});
  CHECK(summary_of(conclusion) == Summary{{"f1", "abcd:p"}, {"f5", ":"}});
  CHECK(texts_at(conclusion.bugs[0].bug.finding, "absorbed") ==
        std::vector<std::string>{"f4", "f2", "f3"});
  CHECK(integer_at(member(conclusion.triage, "summary"), "duplicates") == 3);
  CHECK(text_at(conclusion.patches[0].result, "id") == "f1");
}

TEST_CASE("neither two fixes in one diff nor a failed patch merges anything") {
  const Summary apart = {{"f1", "abc:p"}, {"f4", "d:p"}, {"f5", ":"}};
  CHECK(summary_of(conclude(kTriage, {patch("p", kBoth)})) == apart);
  CHECK(summary_of(conclude(
            kTriage, {patch("p", kBoth + R"(, "minimal": true)", "ladder_failed")})) == apart);
}

TEST_CASE("a group with two faults is split, and each gets its own patch") {
  const JudgedPatch first = patch("p", R"("findings": ["f1"], "silenced": ["a", "b"],
      "split_off": [{"inputs": ["c"], "fault": {"line": 30}}])");
  const JudgedPatch second =
      patch("q", R"("findings": ["f1"], "silenced": ["c"], "fault": {"line": 30},
      "split_off": [{"inputs": ["a", "b"], "fault": {"line": 10}}])");
  const Conclusion conclusion = conclude(kTriage, {second, first});
  CHECK(summary_of(conclusion) ==
        Summary{{"f1", "ab:p"}, {"f3", "c:q"}, {"f4", "d:"}, {"f5", ":"}});
  CHECK(conclusion.bugs[1].bug.line == 30);
  CHECK(array_at(conclusion.triage, "findings").size() == 5);

  // The first record stays with its own input when the patch is for the other fault.
  const Conclusion partial = conclude(kTriage, {second});
  CHECK(summary_of(partial) == Summary{{"f1", "ab:"}, {"f3", "c:q"}, {"f4", "d:"}, {"f5", ":"}});
  CHECK(partial.bugs[0].bug.line == 10);
}

TEST_CASE("an input that goes on to another known bug joins it") {
  const JudgedPatch fix = patch("p", R"("findings": ["f1"], "silenced": ["a", "b"],
      "split_off": [{"inputs": ["c"], "fault": {}, "finding": "f4", "moved": true}])");
  CHECK(summary_of(conclude(kTriage, {fix})) ==
        Summary{{"f1", "ab:p"}, {"f4", "dc:"}, {"f5", ":"}});
}

TEST_CASE("a patch is its bug's fix when every input goes on to a fault that was hidden") {
  const JudgedPatch first = patch("p", R"("findings": ["f1"], "silenced": [],
      "split_off": [{"inputs": ["a", "b", "c"], "fault": {"line": 30}, "moved": true}])");
  CHECK(summary_of(conclude(kTriage, {first})) ==
        Summary{{"f1", "a:p"}, {"f2", "bc:"}, {"f4", "d:"}, {"f5", ":"}});
  const JudgedPatch on_top =
      patch("q", R"("findings": ["f1"], "silenced": ["a", "b", "c"], "after": "p")");
  CHECK(summary_of(conclude(kTriage, {on_top, first})) ==
        Summary{{"f1", "a:p"}, {"f2", "bc:q"}, {"f4", "d:"}, {"f5", ":"}});
  const JudgedPatch whole = patch("r", R"("findings": ["f1"], "silenced": ["a", "b", "c"],
      "doubts": ["Unseen."])");
  CHECK(summary_of(conclude(kTriage, {first, whole})).at("f1") == "abc:r");
}

TEST_CASE("a bug is shown by an input that only its own patch stops") {
  const JudgedPatch own = patch("p", R"("findings": ["f1"], "silenced": ["a", "c", "b"])");
  const std::string other = R"("findings": ["f4"], "silenced": ["d"], "masked": ["a"])";
  CHECK(conclude(kTriage, {own, patch("q", other)}).bugs[0].bug.minimised == "c");
  CHECK(conclude(kTriage, {own, patch("q", other, "ladder_failed")}).bugs[0].bug.minimised.empty());
}

TEST_CASE("the best patch passed, changes the fewest results and is the smallest") {
  const std::string fixes = R"("findings": ["f4"], "silenced": ["d"], )";
  const Conclusion conclusion =
      conclude(kTriage, {patch("failed", fixes + R"("changed_lines": 1)", "ladder_failed"),
                         patch("strict", fixes + R"("changed_lines": 1, "changed_inputs": 2)"),
                         patch("long", fixes + R"("changed_lines": 9)"),
                         patch("short", fixes + R"("changed_lines": 2)"),
                         patch("read", R"("id": "f5")", "static_review_only"),
                         patch("unproven", R"("id": "f1")", "static_review_only")});
  CHECK(summary_of(conclusion) == Summary{{"f1", "abc:"}, {"f4", "d:short"}, {"f5", ":read"}});
  CHECK(conclusion.patches.size() == 6);
}

TEST_CASE("a patch with doubts is never the best over one without, and merges nothing") {
  const JudgedPatch doubted = patch("p", kBoth + R"(, "minimal": true, "doubts": ["Unseen."])");
  CHECK(doubted.passed());
  CHECK(!doubted.is_verified());
  CHECK(summary_of(conclude(kTriage, {doubted})) ==
        Summary{{"f1", "abc:p"}, {"f4", "d:p"}, {"f5", ":"}});
  const JudgedPatch clean = patch("q", R"("id": "f4", "silenced": ["d"], "changed_lines": 90)");
  CHECK(summary_of(conclude(kTriage, {doubted, clean})).at("f4") == "d:q");
}

TEST_CASE("of several verifiers, any refusal stands and doubts add up") {
  const JudgedPatch pass = patch("p", kBoth + R"(, "minimal": true)");
  const auto refusal = [](const std::string& why) {
    return patch("p", R"("tiers": [{"state": "failed", "summary": ")" + why + "\"}]",
                 "ladder_failed");
  };
  const Conclusion refused = conclude(kTriage, {refusal("Leaks."), pass, refusal("Hangs.")});
  REQUIRE(refused.patches.size() == 1);
  CHECK(!refused.patches[0].passed());
  CHECK_CONTAINS(compact_json(refused.patches[0].result), "Leaks.");
  CHECK_CONTAINS(compact_json(refused.patches[0].result), "Hangs.");
  CHECK(summary_of(refused) == Summary{{"f1", "abc:p"}, {"f4", "d:p"}, {"f5", ":"}});

  const Conclusion doubted = conclude(
      kTriage, {patch("p", R"("doubts": ["A."])"), pass, patch("p", R"("doubts": ["A.", "B."])")});
  REQUIRE(doubted.patches.size() == 1);
  CHECK(doubted.patches[0].doubts().size() == 2);
  CHECK(summary_of(doubted).at("f4") == "d:p");
}

TEST_CASE("patches that pass but answer an input differently doubt each other") {
  const auto answering = [](const std::string& name, const std::string& answer,
                            const std::string& more = "") {
    return patch(name, R"("id": "f4", "silenced": ["d"], "patch_source": ")" + name +
                           R"(.diff", "answers": {"d": ")" + answer + "\"}" + more);
  };
  const auto doubts = [](const std::vector<JudgedPatch>& patches) {
    std::vector<std::string> texts;
    for (const JudgedPatch& one : conclude(kTriage, patches).patches)
      texts.push_back(join(one.doubts(), " "));
    return texts;
  };
  using Texts = std::vector<std::string>;
  const JudgedPatch rejects = answering("p", "rejected");
  const Texts both = doubts({rejects, answering("q", "accepted:1")});
  CHECK_CONTAINS(both[0], "rejects a crashing input that q.diff accepts");
  CHECK_CONTAINS(both[1], "accepts a crashing input that p.diff rejects");
  CHECK_CONTAINS(doubts({answering("p", "accepted:1"), answering("q", "accepted:2")})[0],
                 "and q.diff give different results");
  CHECK(doubts({rejects, answering("q", "accepted:1", R"(, "gives_old_result": true)")}) ==
        Texts{both[0], ""});
  CHECK(doubts({rejects, answering("q", "rejected")}) == Texts{"", ""});
  CHECK(doubts({rejects, answering("q", "accepted:1", R"(, "doubts": ["Own."])")}) ==
        Texts{"", "Own."});
}
