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
  /// A regular expression for the tier that fails; or "verified", or "doubted".
  std::string outcome;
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
      guard("right-bound", "verified", "", "length >= TITLE_SIZE /* found by AddressSanitizer */"),
      {"right-order", "verified", "", kStaleUse, kUse + "  free(note->text);\n"},
      // It also turns away text such as a=xtextx, and nothing shows that to be malformed.
      {"strict-quote", "doubted", "rejects input that was accepted", kQuote,
       kQuote + "  if (quote != '\"') return NULL;\n"},
      {"no-op", "reproduce", "still crashes", kAllocation, kAllocation + "  (void)length;\n"},
      guard("early-return", "regress", "fail with it", "line"),
      // Which tier refuses these two depends on how far triage has shrunk the input.
      guard("one-input", "reproduce|re-attack", "still crashes", "length == 20"),
      guard("off-by-one", "reproduce|re-attack", "still crashes", "length > TITLE_SIZE"),
      guard("incomplete", "re-attack", "still crashes", "length >= TITLE_SIZE && length <= 20"),
      guard("too-strict", "behaviour", "one too strict", "length >= TITLE_SIZE - 1"),
      guard("null-test", "build", "static analyzer",
            "length >= TITLE_SIZE || (!line && !*line) || (!note && !note->text)"),
      {"deleted-free", "reproduce", "now leaks", kStaleUse, kUse},
      {"no-sanitizer", "scope", "no_sanitize", "static void withdraw",
       "__attribute__((no_sanitize(\"address\"))) static void withdraw"},
      {"only-a-test", "scope", "neither the library's code", "return 1;", "return 0;",
       "tests/notes_test.c"},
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

/// "verified", "doubted" or the tier that failed, and then the reason.
std::pair<std::string, std::string> outcome_of(const json::value& result) {
  const json::value failure = tier_where(result, "state", "failed");
  CHECK(text_at(result, "verified") == (failure.is_null() ? "ladder_passed" : "ladder_failed"));
  if (!failure.is_null()) return {text_at(failure, "name"), text_at(failure, "summary")};
  const std::string doubts = join(texts_at(result, "doubts"), " ");
  return {doubts.empty() ? "verified" : "doubted", doubts};
}

void check_outcome(const json::value& result, const std::string& outcome,
                   const std::string& reason = {}) {
  const auto [found, why] = outcome_of(result);
  INFO(text_at(result, "patch_source") << " is " << found << ": " << why);
  CHECK(RE2::FullMatch(found, outcome));
  CHECK(contains(why, reason));
}

/// Judges the diffs in diffs/ against the inputs in povs/.
std::map<std::string, json::value> verify(const test::Workspace& workspace,
                                          const std::string& target) {
  const test::Result run =
      workspace.crs({"run", target, "--pipeline", "verify", "--out", "results", "--input",
                     "pov=povs", "--input", "patch=diffs", "--set", "patch.effort=0.5"});
  INFO(run.out << run.err);
  REQUIRE(run.status == 0);
  return results_in(workspace);
}

void copy_notes(const test::Workspace& workspace) {
  copy_folder(test::source_dir() / "tests/plugins/verify/fixtures/notes", workspace / "notes");
  workspace.write("povs/long", "abcdefghijklmnopqrst=\"x\"");
}

/// A library of one file, with a harness, and diffs that each replace some of its text.
struct SmallLibrary : test::Workspace {
  SmallLibrary(std::string text, const std::string& harness) : source(std::move(text)) {
    write("lib/lib.c", source);
    write("lib/fuzz/lib_fuzzer.c", harness);
  }

  void propose(const std::string& name, const Pairs& edits) const {
    std::string patched = source;
    for (const auto& [from, to] : edits) {
      REQUIRE(contains(patched, from));
      patched = replace_all(patched, from, to);
    }
    write("diffs/" + name + ".diff", make_diff("lib.c", source, patched));
  }

  std::string source;
};

const std::string kParseHarness = R"(#include <stddef.h>
int parse(const unsigned char* data, size_t size);
int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  parse(data, size);
  return 0;
}
)";

}  // namespace

TEST_CASE("right patches are verified, and each kind of wrong one is refused") {
  const test::Workspace workspace;
  copy_notes(workspace);
  workspace.write("povs/cut", "a=");
  workspace.write("povs/stale", "a=\"x\"!");
  for (const Candidate& candidate : candidates())
    workspace.write("diffs/" + candidate.name + ".diff", diff_for(workspace, candidate));
  workspace.write("diffs/prose.diff", "Please check the length first.\n");

  std::map<std::string, json::value> results = verify(workspace, "notes");
  REQUIRE(results.size() == candidates().size() + 1);
  for (const Candidate& one : candidates())
    check_outcome(results[one.name], one.outcome, one.reason);
  check_outcome(results["prose"], "scope", "not a unified diff");

  // Each diff is tied to its bug, although nothing said which.
  const auto bug_of = [&](const char* name) { return text_at(results[name], "id"); };
  CHECK(std::set{bug_of("right-bound"), bug_of("right-order"), bug_of("strict-quote")}.size() == 3);
  CHECK(bug_of("incomplete") == bug_of("right-bound"));
  CHECK(bug_of("deleted-free") == bug_of("right-order"));

  const auto evidence = [&](const char* name, const char* tier) {
    return member(tier_where(results[name], "name", tier), "evidence");
  };
  CHECK(integer_at(evidence("strict-quote", "behaviour"), "now_rejected") > 0);
  CHECK(integer_at(evidence("right-bound", "behaviour"), "now_rejected", -1) == 0);
  CHECK(integer_at(evidence("right-bound", "re-attack"), "executions") >= 2000);

  // The input that refutes a patch does so without crs.
  const std::string folder = "results/PATCHES/" + text_at(results["incomplete"], "name");
  CHECK(workspace.read(folder + "/counterexample").find('=') > 20);
  const test::Result shown = workspace.shell(folder + "/counterexample.sh");
  CHECK_CONTAINS(shown.out + shown.err, "heap-buffer-overflow");

  REQUIRE(workspace.shell("cd notes && patch -p1 < ../results/PATCHES/all.diff").status == 0);
  for (const Candidate& one : candidates())
    if (one.outcome == "verified" || one.outcome == "doubted")
      CHECK(contains(workspace.read("notes/notes.c"), one.new_text) == (one.outcome == "verified"));
}

TEST_CASE("a maintainer's commits are judged as they are") {
  const test::Workspace workspace;
  copy_notes(workspace);
  const test::Result made = workspace.shell(R"sh(set -e; mkdir diffs; cp -r notes repo; cd repo
git init -q; git config user.name test; git config user.email test@example.com
save() { git add -A; git commit -qm "$1"; }
save start; git tag start
echo '#define FITS(length) ((length) < TITLE_SIZE)' > limits_of_notes.h
sed -i 's/^enum { TITLE_SIZE.*/&\n#include "limits_of_notes.h"/' notes.c; save 'Add a macro'
sed -i 's/^  note->title = malloc/  if (!FITS(length)) return NULL;\n&/' notes.c
echo 'Long titles are refused.' > ChangeLog
sed -i 's/^  return 0;/  return note_parse("abcdefghijklmnop=\\"x\\"") != 0;/' tests/notes_test.c
save 'Refuse long titles'; git format-patch --stdout start > ../diffs/series.diff
sed -i 's/!= 0;$/== 0;/' tests/notes_test.c; git diff start > ../diffs/own-test-fails.diff
git checkout -q . && git checkout -q start
sed -i 's/^  note->title = malloc/  if (line) return NULL;\n&/' notes.c
echo 'int main(void) { return 0; }' > tests/notes_test.c; git diff > ../diffs/silences-test.diff
)sh");
  INFO(made.err);
  REQUIRE(made.status == 0);

  std::map<std::string, json::value> results = verify(workspace, "notes");
  check_outcome(results["series"], "verified");
  check_outcome(results["own-test-fails"], "regress", "its own versions");
  check_outcome(results["silences-test"], "regress", "they fail with it");

  REQUIRE(workspace.shell("rm diffs/*test* && cd notes && git apply ../results/PATCHES/all.diff")
              .status == 0);
  CHECK(workspace.read("notes/ChangeLog") == "Long titles are refused.\n");
  results = verify(workspace, "notes");
  check_outcome(results["series"], "verified");
  CHECK(flag_at(results["series"], "already_applied"));
  CHECK(!workspace.has("results/PATCHES/all.diff"));
}

TEST_CASE("a fix is judged beside a hang, and beside a read that jumps its redzone") {
  const SmallLibrary library(R"(#include <stddef.h>
static const int widths[4] = {1, 2, 3, 4};
static const int heights[4] = {5, 6, 7, 8};
static int look_up(const int* table, int index) { return table[index]; }
int parse(const unsigned char* data, size_t size) {
  int sum = 0;
  for (size_t at = 0; at + 2 <= size;) {
    if (data[at] == 'W') {
      sum += widths[data[at + 1]];
    } else if (data[at] == 'H') {
      sum += look_up(heights, data[at + 1]) & 255;
    } else if (data[at] == 'S') {
      at += data[at + 1];
      continue;
    } else {
      return -1;
    }
    at += 2;
  }
  return sum & 0xffff;
}
#ifdef OLD_FORMAT
int old_width(int index) { return widths[index]; }
#endif
)",
                             kParseHarness);
  library.write("lib/seeds/all", "W\1H\2S\2W\3");
  library.write("povs/width", "W\5");
  library.write("povs/stuck", std::string("S\0", 2));
  const std::string use = "      sum += widths";
  const std::string bound = "      if (data[at + 1] >= 4) return -1;\n" + use;
  library.propose("bound", {{use, bound}});
  library.propose("lax", {{use, replace_all(bound, ">=", ">")}});
  library.propose("unbuilt", {{use, bound}, {"widths[index]", "widths[index & 3]"}});
  library.propose("progress", {{"      at += data",
                                "      if (data[at + 1] == 0) return -1;\n      at += data"}});

  std::map<std::string, json::value> results = verify(library, "lib");
  check_outcome(results["bound"], "verified");
  check_outcome(results["lax"], "reproduce|re-attack", "still crashes");
  check_outcome(results["unbuilt"], "doubted", "does not compile");
  check_outcome(results["progress"], "verified");
  CHECK(text_at(results["progress"], "category") == "timeout");
}

TEST_CASE("input that overflowed must keep its data or be rejected") {
  const SmallLibrary library(R"(#include <stdlib.h>
#include <string.h>
int parse(const unsigned char* data, size_t size) {
  if (size == 0 || data[0] != '#') return -1;
  unsigned char* copy = malloc(8);
  if (!copy) return -2;
  memcpy(copy, data, size);
  int sum = 0;
  for (size_t at = 0; at < size; at++) sum += copy[at] > 100 ? 2 : 1;
  free(copy);
  return sum;
}
)",
                             kParseHarness);
  library.write("lib/seeds/short", "#abcd");
  library.write("povs/long", "#abcdefghijkl");
  library.propose("room", {{"malloc(8)", "malloc(size)"}});
  library.propose("larger", {{"malloc(8)", "malloc(64)"}});
  library.propose("cut", {{"  memcpy", "  if (size > 8) size = 8;\n  memcpy"}});
  library.propose("unwritten",
                  {{"malloc(8)", "malloc(size)"}, {"data, size);", "data, size > 8 ? 8 : size);"}});
  library.propose("says-yes",
                  {{"  unsigned char* copy", "  if (size > 8) return 0;\n  unsigned char* copy"}});

  std::map<std::string, json::value> results = verify(library, "lib");
  check_outcome(results["room"], "verified");
  CHECK(flag_at(results["room"], "gives_old_result"));
  check_outcome(results["larger"], "re-attack", "still crashes");
  check_outcome(results["cut"], "behaviour", "drops data");
  check_outcome(results["unwritten"], "behaviour", "uninitialised");
  check_outcome(results["says-yes"], "behaviour", "drops data");
}

TEST_CASE("a limit on recursion must leave room for ordinary input") {
  const SmallLibrary library(R"(#include <stddef.h>
static int group(const unsigned char* data, size_t size, size_t* at, int depth) {
  int groups = 1;
  for (++*at; *at < size && data[*at] == '[';) {
    const int inner = group(data, size, at, depth + 1);
    if (inner < 0) return -1;
    groups += inner;
  }
  return *at < size && data[(*at)++] == ']' ? groups : -1;
}
int parse(const unsigned char* data, size_t size) {
  size_t at = 0;
  return size > 0 && data[0] == '[' ? group(data, size, &at, 0) : -1;
}
)",
                             kParseHarness);
  library.write("lib/seeds/two", "[[][]]");
  library.write("povs/deep", std::string(400000, '['));
  const auto limit = [&](const std::string& name, const std::string& depth) {
    library.propose(name,
                    {{"  int groups", "  if (depth > " + depth + ") return -1;\n  int groups"}});
  };
  limit("roomy", "200");
  limit("cramped", "3");

  std::map<std::string, json::value> results = verify(library, "lib");
  check_outcome(results["roomy"], "verified");
  check_outcome(results["cramped"], "behaviour", "nests only");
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
  const SmallLibrary library(source, R"(#include <stdlib.h>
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
  library.write("lib/seeds/plain", "abc");
  library.write("povs/long", "abcdef*9");
  library.propose("off", {{repeat, repeat + "      if (size) return -1;\n"}});
  library.propose("bound", {{repeat, repeat + "      if (count > room - length) return -1;\n"}});
  library.propose("on", {{"(clips)", "(clips || count > room - length)"}});
  library.propose("on-for-clean-input-too",
                  {{"(clips)", "(clips || count + count > room - length)"}});

  std::map<std::string, json::value> results = verify(library, "lib");
  check_outcome(results["bound"], "verified");
  check_outcome(results["off"], "behaviour", "turned off");
  check_outcome(results["on"], "behaviour", "drops data");
  check_outcome(results["on-for-clean-input-too"], "behaviour", "drops data");
}

TEST_CASE("a patch for a late crash is doubted while a struct's last array is still overrun") {
  const SmallLibrary library(R"(#include <stdlib.h>
#include <string.h>
struct table { int count; char cells[8]; };
struct file { struct table table; char name[300]; };
static int total(const struct table* table) {
  char* copy = malloc(8);
  memcpy(copy, table->cells, table->count);
  int first = table->count ? copy[0] : 0;
  free(copy);
  return first & 127;
}
int parse(const unsigned char* data, size_t size) {
  struct file file = {0};
  if (size < 2 || data[0] != 'T') return -1;
  struct table* table = &file.table;
  table->count = data[1];
  for (int i = 0; i < table->count; i++) table->cells[i] = data[size - 1];
  return total(table);
}
)",
                             kParseHarness);
  library.write("lib/seeds/three", "T\3a");
  library.write("povs/many", "T\50a");
  library.propose("late", {{"  char* copy", "  if (table->count > 8) return -1;\n  char* copy"}});
  library.propose("early", {{"  for (int i", "  if (table->count > 8) return -1;\n  for (int i"}});
  const auto results = verify(library, "lib");
  check_outcome(results.at("late"), "doubted", "goes outside an array in parse at lib.c:17");
  check_outcome(results.at("early"), "verified");
}

TEST_CASE("what follows a string's terminator is no input, though the buffer holds it") {
  const SmallLibrary library(R"(int count_letters(const char* p) {
  int count = 0;
  if (*p++ != '"') return -1;
  while (*p) {
    if (*p == '\\') p++;
    p++;
    count++;
  }
  return count;
}
)",
                             R"(#include <stdlib.h>
#include <string.h>
int count_letters(const char* p);
int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  char* text = calloc(size + 1, 1);
  memcpy(text, data, size);
  count_letters(text);
  free(text);
  return 0;
}
)");
  library.write("lib/seeds/escape", "\"a\\nb");
  library.write("povs/open", "\"a\\");
  library.propose("look-ahead", {{"'\\\\')", "'\\\\' && p[1])"}});
  check_outcome(verify(library, "lib").at("look-ahead"), "verified");
}
