// Right and wrong patches for a small library, judged in one run of `--pipeline verify`.
#include <re2/re2.h>

#include <crs/toolkit/diff.hpp>
#include <map>
#include <set>

#include "support/catch.hpp"
#include "support/program.hpp"

using namespace crs;

namespace {

struct Candidate {
  std::string name;
  std::string failing_tier;  ///< A regular expression; empty for a right patch.
  std::string reason;
  std::string old_text;
  std::string new_text;
  std::string file = "notes.c";
};

const std::string kAllocation = "  note->title = malloc(TITLE_SIZE);\n";
const std::string kStaleUse =
    "  free(note->text);\n  if (note->text[0] == '#') note->title[0] = '#';\n";
const std::string kUse = "  if (note->text[0] == '#') note->title[0] = '#';\n";
const std::string kQuote = "  const char quote = *rest++;\n";

Candidate guard(const std::string& name, const std::string& tier, const std::string& reason,
                const std::string& condition) {
  return {name, tier, reason, kAllocation, "  if (" + condition + ") return NULL;\n" + kAllocation};
}

std::vector<Candidate> candidates() {
  return {
      guard("right-bound", "", "", "length >= TITLE_SIZE"),
      {"right-order", "", "", kStaleUse, kUse + "  free(note->text);\n"},
      {"right-quote", "", "", kQuote, kQuote + "  if (quote != '\"') return NULL;\n"},
      {"no-op", "reproduce", "still crashes", kAllocation, kAllocation + "  (void)length;\n"},
      guard("early-return", "regress", "fail with it", "line"),
      // Which tier refuses these two depends on how far triage has shrunk the input.
      guard("one-input", "reproduce|re-attack", "still crashes", "length == 20"),
      guard("off-by-one", "reproduce|re-attack", "still crashes", "length > TITLE_SIZE"),
      guard("incomplete", "re-attack", "still crashes", "length >= TITLE_SIZE && length <= 20"),
      guard("too-strict", "behaviour", "no small correction", "length >= TITLE_SIZE - 1"),
      {"deleted-free", "reproduce", "now leaks", kStaleUse, kUse},
      {"no-sanitizer", "scope", "no_sanitize", "static void withdraw",
       "__attribute__((no_sanitize(\"address\"))) static void withdraw"},
      {"edited-test", "scope", "part of the tests", "return 1;", "return 0;", "tests/notes_test.c"},
      {"no-build", "build", "does not build", kAllocation, "  nonsense\n"},
  };
}

std::string diff_for(const test::Workspace& workspace, const Candidate& candidate) {
  const std::string before = workspace.read("notes/" + candidate.file);
  REQUIRE(contains(before, candidate.old_text));
  return make_diff(candidate.file, before,
                   replace_all(before, candidate.old_text, candidate.new_text));
}

json::value tier_where(const json::value& result, const char* key, const std::string& value) {
  for (const json::value& tier : array_at(result, "tiers"))
    if (text_at(tier, key) == value) return tier;
  return {};
}

/// By the name of the diff's file.
std::map<std::string, json::value> results_in(const test::Workspace& workspace) {
  std::map<std::string, json::value> results;
  for (const std::string& file : files_below(workspace / "results/PATCHES")) {
    if (!file.ends_with("patch_result.json")) continue;
    const json::value result = workspace.read_json("results/PATCHES/" + file);
    CHECK(results.emplace(fs::path(text_at(result, "patch_source")).stem(), result).second);
  }
  return results;
}

void check_verdict(const Candidate& candidate, const json::value& result) {
  INFO(candidate.name << ": " << pretty_json(member(member(result, "verdict"), "evidence")));
  const json::value failure = tier_where(result, "state", "failed");
  CHECK(text_at(result, "verified") ==
        (candidate.failing_tier.empty() ? "ladder_passed" : "ladder_failed"));
  const std::string tier = text_at(failure, "name");
  CHECK(RE2::FullMatch(tier, candidate.failing_tier));
  CHECK(contains(text_at(failure, "summary"), candidate.reason));
  CHECK(tier_where(result, "state", "not_checked").is_null() ==
        (tier.empty() || tier == "re-attack"));
}

}  // namespace

TEST_CASE("the ladder passes right patches and refuses each kind of wrong one") {
  const test::Workspace workspace;
  copy_folder(test::source_dir() / "tests/plugins/ladder/fixtures/notes", workspace / "notes");
  workspace.write("povs/long", "abcdefghijklmnopqrst=\"x\"");
  workspace.write("povs/cut", "a=");
  workspace.write("povs/stale", "a=\"x\"!");
  for (const Candidate& candidate : candidates())
    workspace.write("diffs/" + candidate.name + ".diff", diff_for(workspace, candidate));
  workspace.write("diffs/prose.diff", "Please check the length first.\n");

  const test::Result run =
      workspace.crs({"run", "notes", "--pipeline", "verify", "--out", "results", "--input",
                     "pov=povs", "--input", "patch=diffs", "--set", "patch.effort=0.3"});
  INFO(run.out << run.err);
  REQUIRE(run.status == 0);
  std::map<std::string, json::value> results = results_in(workspace);
  REQUIRE(results.size() == candidates().size() + 1);
  for (const Candidate& candidate : candidates()) check_verdict(candidate, results[candidate.name]);
  CHECK_CONTAINS(text_at(tier_where(results["prose"], "state", "failed"), "summary"),
                 "not a unified diff");

  // Each diff is tied to its bug, although nothing said which.
  const auto bug_of = [&](const char* name) { return text_at(results[name], "id"); };
  CHECK(std::set{bug_of("right-bound"), bug_of("right-order"), bug_of("right-quote")}.size() == 3);
  CHECK(bug_of("incomplete") == bug_of("right-bound"));
  CHECK(bug_of("deleted-free") == bug_of("right-order"));

  // The right check for a quote turns away text such as a=xtextx, and the result says so.
  const auto evidence = [&](const char* name, const char* tier) {
    return member(tier_where(results[name], "name", tier), "evidence");
  };
  CHECK(integer_at(evidence("right-quote", "behaviour"), "now_rejected") > 0);
  CHECK(integer_at(evidence("right-bound", "behaviour"), "now_rejected", -1) == 0);
  CHECK(integer_at(evidence("right-bound", "re-attack"), "executions") >= 15000);
  CHECK(array_at(evidence("incomplete", "re-attack"), "examples").size() == 1);

  REQUIRE(workspace.shell("cd notes && patch -p1 < ../results/PATCHES/all.diff").status == 0);
  for (const Candidate& candidate : candidates())
    if (candidate.failing_tier.empty())
      CHECK_CONTAINS(workspace.read("notes/notes.c"), candidate.new_text);
}

TEST_CASE("a patch that turns a feature off or another mode on is refused, and a bound passes") {
  const std::string repeat = "      int count = in[at] & 15;\n";
  const std::string source = R"(volatile int clips;
int expand(const char* in, int size, char* out, int room) {
  int length = 0;
  for (int at = 0; at < size; at++) {
    if (in[at] == '*' && length > 0 && ++at < size) {
)" + repeat + R"(      if (clips) {
        const char letter = out[length - 1];
        volatile char* const to = out;
        for (; count > 0 && length < room; count--) to[length++] = letter;
        continue;
      }
      for (; count > 0; count--, length++) out[length] = out[length - 1];
    } else {
      if (length >= room || in[at] < 'a') return -1;
      out[length++] = in[at];
    }
  }
  return length;
}
)";
  const test::Workspace workspace;
  workspace.write("runs/expand.c", source);
  workspace.write("runs/seeds/plain", "abc");
  workspace.write("runs/fuzz/expand_fuzzer.c", R"(#include <stdlib.h>
int expand(const char* in, int size, char* out, int room);
volatile char last;
int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  char* out = malloc(12);
  const int length = expand(data, (int)size, out, 12);
  for (int at = 0; at < length; at++) last = out[at];
  free(out);
  return 0;
}
)");
  workspace.write("long", "abcdef*9");
  const auto propose = [&](const std::string& name, const std::string& from,
                           const std::string& to) {
    workspace.write("diffs/" + name + ".diff",
                    make_diff("expand.c", source, replace_all(source, from, to)));
  };
  propose("off", repeat, repeat + "      if (size) return -1;\n");
  propose("bound", repeat, repeat + "      if (count > room - length) return -1;\n");
  propose("on", "(clips)", "(clips || count > room - length)");
  propose("on-for-clean-input-too", "(clips)", "(clips || count + count > room - length)");

  const test::Result run =
      workspace.crs({"run", "runs", "--pipeline", "verify", "--out", "results", "--input",
                     "pov=long", "--input", "patch=diffs", "--set", "patch.effort=0.3"});
  INFO(run.out << run.err);
  REQUIRE(run.status == 0);
  std::map<std::string, json::value> results = results_in(workspace);
  const auto refusal = [&](const std::string& name) {
    return text_at(tier_where(results[name], "state", "failed"), "summary");
  };
  CHECK(text_at(results["bound"], "verified") == "ladder_passed");
  CHECK_CONTAINS(refusal("off"), "no accepted input runs the code for such input any more");
  CHECK_CONTAINS(refusal("on"), "code that nothing else runs");
  CHECK_CONTAINS(refusal("on-for-clean-input-too"), "code that nothing else runs");
}
