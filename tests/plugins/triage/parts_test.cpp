// The minimiser, CODEOWNERS, opinions, and reading another plugin's TRIAGE.json.
#include <algorithm>
#include <crs/toolkit/triage.hpp>
#include <random>
#include <tuple>

#include "crashes/minimise.hpp"
#include "opinions.hpp"
#include "ranking/owners.hpp"
#include "ranking/threats.hpp"
#include "record.hpp"
#include "support/catch.hpp"

namespace crs::triage {
namespace {

/// f001 is reproduced; f002 and f003 are claims.
json::object with_opinions(const char* opinions, bool recall = false) {
  json::array findings;
  for (size_t i = 0; i < 3; ++i) {
    json::object record = new_record(i, "input");
    record["severity"] = "MEDIUM";
    if (i == 0) record["proof"] = "reproduced";
    if (i == 0) record["inputs"] = json::array{"pov"};
    findings.push_back(record);
  }
  json::object triage = {{"triage_context", json::object()}, {"findings", findings}};
  const json::array list = parse_json(opinions).as_array();
  apply_opinions(triage, {list.begin(), list.end()}, recall);
  json::object by_id;
  for (const json::value& finding : triage["findings"].as_array())
    by_id[text_at(finding, "id")] = finding;
  return by_id;
}

}  // namespace

TEST_CASE("minimising keeps exactly the bytes that matter, within its budget") {
  std::mt19937 dice(1);
  for (int round = 0; round < 50; ++round) {
    std::string input(3 + dice() % 300, '.');
    for (const char mark : {'a', 'b', 'c'}) input.insert(dice() % input.size(), 1, mark);
    size_t tried = 0;
    const auto first_failing = [&](const std::vector<std::string_view>& candidates) {
      tried += candidates.size();
      const auto fails = [](auto text) {
        return contains(text, "a") && contains(text, "b") && contains(text, "c");
      };
      return static_cast<size_t>(std::ranges::find_if(candidates, fails) - candidates.begin());
    };
    CHECK(minimise(input, 5, first_failing).size() >= 3);
    CHECK(tried <= 5);
    CHECK(minimise(input, 10000, first_failing) == replace_all(input, ".", ""));
  }
}

TEST_CASE("the last matching line of CODEOWNERS wins") {
  const auto owners = code_owners(
      "\xef\xbb\xbf* @all # everything\r\n[Section]\r\n*.h @api\r\n/src/ @core @more\r\n"
      "docs/* @docs\r\n**/gen @tools\r\nmy\\ dir/ @spaced\r\n/src/free.c\r\n",
      {"a.c", "x/a.h", "src/a.h", "x/src/a.c", "docs/a", "docs/b/a", "x/gen/a.c", "my dir/a",
       "src/free.c"});
  CHECK(owners == std::map<std::string, std::string>{{"a.c", "@all"},
                                                     {"x/a.h", "@api"},
                                                     {"src/a.h", "@core @more"},
                                                     {"x/src/a.c", "@all"},
                                                     {"docs/a", "@docs"},
                                                     {"docs/b/a", "@all"},
                                                     {"x/gen/a.c", "@tools"},
                                                     {"my dir/a", "@spaced"}});
}

TEST_CASE("a finding falls under the threat of its own class and code") {
  ThreatModel model;
  for (const auto& [id, text, surface] : {std::tuple{"T1", "Out-of-bounds write", "`load`"},
                                          {"T2", "Out-of-bounds read", "`load`"},
                                          {"T3", "Out-of-bounds read", "`save`"}}) {
    Threat& threat = model.threats.emplace_back();
    std::tie(threat.id, threat.threat, threat.surface) = std::tuple(id, text, surface);
  }
  model.deprioritized = {{"T3", "It writes only our own data"}};
  ThreatMatcher matcher(model);
  const auto match = [&](int cwe, const char* caller) {
    return matcher.match(class_of(cwe, "", ""), {"copy", "a.c"}, {caller});
  };
  CHECK(match(787, "load").threat == &matcher.model().threats[0]);
  CHECK(match(125, "load").threat == &matcher.model().threats[1]);
  CHECK(!match(125, "load").deprioritized);
  CHECK(match(125, "save").deprioritized);
  CHECK(!match(476, "load").threat);
}

TEST_CASE("a row lowers only what it describes") {
  const auto [row, lowered, kept] = GENERATE(table<std::string, int, int>({
      {"Information disclosure", 125, 787},
      {"Information disclosure", 457, 119},
      {"Out-of-bounds reads", 126, 122},
      {"Division by zero", 369, 190},
      {"Double free", 415, 416},
      {"SQL injection", 89, 134},
      {"Denial of service", 476, 787},
  }));
  ThreatModel listed;
  listed.deprioritized = {{row, "Not ours"}, {"Spoofing in a.c", "No users"}};
  ThreatModel accepted;
  accepted.threats.emplace_back().threat = row;
  ThreatMatcher by_list(listed), by_status(accepted);
  for (const int cwe : {lowered, kept}) {
    INFO(row << ", CWE-" << cwe);
    const FaultClass fault = class_of(cwe, "", "");
    CHECK((by_list.match(fault, {"copy", "a.c"}, {}).deprioritized != nullptr) == (cwe == lowered));
    CHECK(by_status.match(fault, {"copy", "a.c"}, {}).is_described == (cwe == lowered));
  }
}

TEST_CASE("votes decide a claim, and never a reproduced crash") {
  json::object found = with_opinions(R"([
    {"finding": "f001", "votes": [{"verdict": "false_positive"}]},
    {"finding": "f002", "votes": [{"verdict": "true_positive", "confidence": 8},
      {"verdict": "true_positive", "confidence": 7}, {"verdict": "false_positive", "confidence": 1}]},
    {"finding": "f003", "votes": [{"verdict": "false_positive", "refute_reason": "misread_code"}]}])");
  CHECK(text_at(found["f001"], "verdict") == "true_positive");
  CHECK(text_at(found["f002"], "proof") == "reviewed");
  CHECK(number_at(found["f002"], "confidence") == 7.5);
  CHECK(texts_at(found["f003"], "refute_reasons") == std::vector<std::string>{"misread_code"});

  const char* undecided = R"([{"finding": "f002", "votes": [{"verdict": "cannot_verify"}]}])";
  CHECK(text_at(with_opinions(undecided)["f002"], "verdict") == "false_positive");
  CHECK(text_at(with_opinions(undecided, true)["f002"], "verdict") == "true_positive");
}

TEST_CASE("a judged duplicate joins the finding with the proof, even in a cycle") {
  json::object found = with_opinions(R"([{"finding": "f001", "duplicate": {"of": "f002"}},
    {"finding": "f002", "duplicate": {"of": "f001"}}, {"finding": "f003", "duplicate": {"of": "f002"}}])");
  CHECK(texts_at(found["f001"], "absorbed") == std::vector<std::string>{"f002", "f003"});
  CHECK(text_at(found["f003"], "duplicate_of") == "f001");
}

TEST_CASE("bugs are read from the reference fields and inputs alone") {
  const std::vector<Bug> bugs = bugs_in(parse_json(R"({"findings": [
    {"id": "a", "verdict": "true_positive", "inputs": ["1"]},
    {"id": "b", "verdict": "duplicate", "duplicate_of": "a", "inputs": ["2"]},
    {"id": "c", "verdict": "true_positive"}, {"id": "d", "verdict": "false_positive"}]})"));
  REQUIRE(bugs.size() == 2);
  CHECK(bugs[0].is_reproduced());
  CHECK(bugs[0].inputs.at(1).finding == "b");
  CHECK(bugs[1].proof == "none");
}

}  // namespace crs::triage
