#include <crs/task.hpp>
#include <crs/toolkit/threat_model.hpp>
#include <random>

#include "support/catch.hpp"

using namespace crs;

namespace {

const std::string kClean = R"(# Threat Model: notes

## 4. Threats

| id | threat | actor | surface | asset | impact | likelihood | status | controls | evidence |
|---|---|---|---|---|---|---|---|---|---|
| T1 | Overflow | remote_unauth | `note_parse` | memory | high | very_rare | risk_accepted | | a.c:3 |
| T2 | Deep nesting | local_user | src/tree.c | uptime | critical | likely | unmitigated | none | |

## 5. Deprioritized

| threat | reason |
|---|---|
| `debug_*` | Not shipped |
)";

}  // namespace

TEST_CASE("a threat model reads the same however it was saved") {
  const std::string saved =
      GENERATE("\xEF\xBB\xBF" + replace_all(kClean, "\n", "\r\n"), "Draft of May\n\n" + kClean,
               replace_all(kClean, "| T2", "\n| T2"), replace_all(kClean, "| T2", "| | | |\n| T2"),
               replace_all(kClean, "## 4. Threats\n\n", "### THREATS\nSee below.\n"),
               replace_all(replace_all(kClean, "risk_accepted", "**Risk Accepted**"), "| impact",
                           "| Impact"),
               replace_all(kClean, "\n|", "\n    |"), replace_all(kClean, "---", "-"));
  INFO(saved);
  const ThreatModel model = parse_threat_model(saved);
  REQUIRE(model.threats.size() == 2);
  CHECK(model.threats[0].status == "risk_accepted");
  CHECK(model.threats[0].surface == "`note_parse`");
  CHECK(model.problems.empty());
  CHECK(threat_model_markdown(model) == threat_model_markdown(parse_threat_model(kClean)));
}

TEST_CASE("what cannot be read is named") {
  const auto problems = [](const std::string& text) {
    return join(parse_threat_model(text).problems, "\n");
  };
  CHECK_CONTAINS(problems(replace_all(kClean, "likely", "often")),
                 "'often' is not a known likelihood");
  CHECK_CONTAINS(problems(replace_all(kClean, "|---|---|\n| `", "| `")),
                 "needs a header and a |---| line");
  CHECK_CONTAINS(problems("We worry about input."), "no table of threats");
  CHECK_THROWS_AS(parse_threat_model(std::string("\xFF\xFE#\0 \0", 6)), Error);
  CHECK_THROWS_AS(parse_threat_model(std::string(5 << 20, 'a')), Error);
}

TEST_CASE("threats sort by impact, then likelihood") {
  std::vector<Threat> threats{{.id = "a", .impact = "high", .likelihood = "rare"},
                              {.id = "b", .impact = "high", .likelihood = "likely"},
                              {.id = "c", .impact = "critical", .likelihood = "very_rare"}};
  sort_threats(threats);
  CHECK(threats[0].id + threats[1].id + threats[2].id == "cba");
}

TEST_CASE("any text stays inside its cell") {
  const std::vector<std::string> pieces{"|",       "`",       "\\",     "*",     "_", "<b>",
                                        "\n",      "\n\n# h", "[a](b)", "&amp;", "x", " ",
                                        "\x1b[2J", "- ",      "1. ",    "~~"};
  const auto visible = [](std::string text) {
    std::erase_if(text, [](char c) { return c == '`' || static_cast<unsigned char>(c) <= ' '; });
    return text;
  };
  std::mt19937 random(7);
  for (int round = 0; round < 400; ++round) {
    std::string text;
    for (int i = 0; i < 6; ++i) text += pieces[random() % pieces.size()];
    text += "z";
    const std::string markdown = threat_model_markdown(
        {.threats = {{.id = "T1", .threat = text, .evidence = "end"}}, .open_questions = {text}});
    INFO(markdown);
    const ThreatModel model = parse_threat_model(markdown);
    REQUIRE(model.threats.size() == 1);
    REQUIRE(model.open_questions.size() == 1);
    REQUIRE(model.threats[0].evidence == "end");
    REQUIRE(visible(model.threats[0].threat) == visible(text));
    REQUIRE(visible(model.open_questions[0]) == visible(text));
    REQUIRE_FALSE(contains(markdown, "\x1b"));
  }
}

TEST_CASE("a cell mentions whole names, files and patterns") {
  CHECK(mentions("through `note_parse`.", "note_parse"));
  CHECK(mentions("Reader::read()", "notes::Reader::read"));
  CHECK(mentions("see tree.c:12-20.", "src/tree.c"));
  CHECK(mentions("all of src/legacy/", "src/legacy/old.c"));
  CHECK(mentions("debug_*", "debug_dump"));
  CHECK_FALSE(mentions("note_parse_all", "note_parse"));
  CHECK_FALSE(mentions("subtree.c", "src/tree.c"));
  CHECK_FALSE(mentions("2 * 3 ** 4", "note_parse"));
}
