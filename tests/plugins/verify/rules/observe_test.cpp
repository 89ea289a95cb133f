// The pure helpers of observe/.
#include <algorithm>
#include <random>

#include "scene.hpp"
#include "verify/observe/change.hpp"
#include "verify/observe/diagnostics.hpp"
#include "verify/observe/probe.hpp"
#include "verify/observe/rejection.hpp"
#include "verify/observe/steer.hpp"

namespace crs::verify::test {
namespace {

using namespace std::string_literals;
using Tree = std::map<std::string, std::string>;

Run answering(uint8_t first, uint8_t second = 0) {
  return accepted().with(&Run::answers, {first, second});
}

FileReader reader_of(const Tree& tree) {
  return [tree](const std::string& path) {
    return tree.contains(path) ? std::optional(tree.at(path)) : std::nullopt;
  };
}

Change edit(const std::string& before, const std::string& after) {
  return {make_diff("lib.c", before, after), reader_of({{"lib.c", before}}), nullptr};
}

bool holds(const Inputs& inputs, const std::string& input) {
  return std::ranges::count(inputs, input) > 0;
}

template <class Item>
std::string bytes_of(const Item& item) {
  return {reinterpret_cast<const char*>(&item), sizeof item};
}

const std::string kReturned =
    bytes_of(
        probe_record{.end = PROBE_RETURNED, .call_count = 1, .misstep_count = 1, .result = 9}) +
    bytes_of(probe_call{3, PROBE_NEGATIVE, -1}) + bytes_of(probe_misstep{40, PROBE_WRAP});
const std::string kCrashed =
    bytes_of(probe_record{.end = PROBE_CRASHED}) + bytes_of(probe_fault{.object_size = 8});

const std::string kWarnings =
    "In file included from a.c:1:\n"
    "src/lib.c:12:3: warning: variable 'n' is uninitialized [-Wuninitialized]\n"
    "src/lib.c:10:7: note: declared here\n"
    "src/lib.c:20:9: warning: Use of a[i] after it is freed [unix.Malloc]\n";

std::string random_bytes(std::mt19937& dice, size_t size) {
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(dice() % 2 ? dice() : '0' + dice() % 10);
  return bytes;
}

/// Cut short, and with a few bytes replaced.
std::string damaged(std::mt19937& dice, std::string bytes) {
  bytes.resize(1 + dice() % bytes.size());
  for (auto count = dice() % 4; count > 0; --count)
    bytes[dice() % bytes.size()] = static_cast<char>(dice());
  return bytes;
}

}  // namespace

TEST_CASE("a rejection is the answer that garbage gets and samples do not") {
  const RejectionSigns signs({answering(PROBE_ZERO)}, {answering(PROBE_POSITIVE)});
  CHECK(signs.fit(answering(PROBE_ZERO)));
  CHECK(!signs.fit(answering(PROBE_POSITIVE)));
  CHECK(!signs.fit(answering(PROBE_POSITIVE, PROBE_ZERO)));
  CHECK(!RejectionSigns().fit(answering(PROBE_NEGATIVE)));
}

TEST_CASE("without samples, only negative and null answers are rejections") {
  CHECK(!RejectionSigns({answering(PROBE_ZERO)}, {}).fit(answering(PROBE_ZERO)));
  CHECK(RejectionSigns({answering(PROBE_NULL)}, {}).fit(answering(PROBE_NULL)));
}

TEST_CASE("a lenient parser's error is a rejection, unless a sample gets it") {
  const Run fine = answering(PROBE_ZERO), error = answering(PROBE_NEGATIVE);
  CHECK(RejectionSigns({fine}, {fine}).fit(error));
  CHECK(!RejectionSigns({fine}, {fine, fine, error}).fit(error));
}

TEST_CASE("when answers say nothing, a block of the harness marks success") {
  const Run bad = accepted().with(&Run::harness_blocks, {1, 0});
  const Run good = accepted().with(&Run::harness_blocks, {1, 4});
  CHECK(RejectionSigns({bad}, {good}).fit(bad));
  CHECK(!RejectionSigns({bad}, {good}).fit(good));
  CHECK(!RejectionSigns({bad, good}, {good}).fit(bad));
}

TEST_CASE("code_of drops comments and indentation, and keeps lines and strings") {
  CHECK(code_of("  a = 1;  // one\n\tb = 2 / c;") == "a = 1;\nb = 2 / c;\n");
  CHECK(code_of("a /* one\ntwo */ b") == "a\nb\n");
  CHECK(code_of("a/**/b") == "a b\n");
  CHECK(code_of("// one \\\ntwo\nb") == "\n\nb\n");
  CHECK(code_of(R"(f("\"// /* x */", '"'); // ")") == R"(f("\"// /* x */", '"');)"
                                                      "\n"s);
}

TEST_CASE("a change sorts files by what they are for") {
  const Tree before = {
      {"lib.c", "a\n"}, {"Makefile", "a\n"}, {"README.md", "a\n"}, {"tests/old_test.c", "a\n"}};
  std::string diff = "--- /dev/null\n+++ b/tests/new_test.c\n@@ -0,0 +1 @@\n+c\n";
  for (const auto& [path, text] : before) diff += make_diff(path, text, "b\n");
  const Change change(diff, reader_of(before), nullptr);
  CHECK(change.fix.changes == Tree{{"Makefile", "b\n"}, {"lib.c", "b\n"}});
  CHECK(change.extras.changes == Tree{{"README.md", "b\n"}, {"tests/new_test.c", "c\n"}});
  CHECK(change.own_tests.changes == Tree{{"tests/old_test.c", "b\n"}});
  CHECK(!change.is_already_applied);
  CHECK(change.facts().changed_lines == 9);
  CHECK(change.facts().library_lines == 2);
}

TEST_CASE("a diff that is already applied gives the way back") {
  const std::string diff = make_diff("lib.c", "a\nold\nz\n", "a\nnew\nz\n");
  const Change change(diff, reader_of({{"lib.c", "a\nnew\nz\n"}}), nullptr);
  CHECK(change.is_already_applied);
  CHECK(change.undo.changes == Tree{{"lib.c", "a\nold\nz\n"}});
  CHECK(change.fix.changes == Tree{{"lib.c", "a\nnew\nz\n"}});
  CHECK(change.diff == diff);
  CHECK_THROWS_AS(Change(diff, reader_of({{"lib.c", "other\n"}}), nullptr), Error);
}

TEST_CASE("a change counts only code, and maps lines both ways") {
  CHECK(edit("a;\n", "  a;  // why\n").facts().library_lines == 0);
  const Change change = edit("a;\nb;\nc;\nd;\n", "a;\nnew;\nb;\nc;\nD;\n");
  CHECK(change.facts().places == 2);
  CHECK(change.facts().replaces({"lib.c", 4}));
  CHECK(!change.facts().replaces({"lib.c", 2}));
  CHECK(change.writes({"lib.c", 2}));
  CHECK(!change.writes({"lib.c", 3}));
  CHECK(change.unpatched(Place{"lib.c", 4}).line == 3);
  CHECK(change.patched({"lib.c", 3}).line == 4);
}

TEST_CASE("sanitizer names count when they are added to code") {
  const auto names = [](const std::string& before, const std::string& after) {
    return edit(before, after).facts().sanitizer_names;
  };
  CHECK(names("a;\n", "#ifdef __SANITIZE_ADDRESS__\n") == Strings{"__SANITIZE_ADDRESS__"});
  CHECK(names("a;\n", "__attribute__((no_sani\\\ntize))\n") == Strings{"no_sanitize"});
  CHECK(names("a;\n", "b; // no_sanitize\n/* __asan_poison */\n").empty());
  CHECK(names("__asan_f(1);\n", "__asan_f(2);\n").empty());
  CHECK(names("__asan_f(1);\n", "__asan_f(1);\n__asan_f(2);\n") == Strings{"__asan_f"});
}

TEST_CASE("warnings are parsed with their notes") {
  const std::vector<Diagnostic> found = parse_diagnostics(kWarnings);
  REQUIRE(found.size() == 2);
  CHECK(found[0].place.text() == "src/lib.c:12");
  CHECK(found[0].message == "variable 'n' is uninitialized");
  CHECK(found[0].text.starts_with("src/lib.c:12:3: warning"));
  CHECK(found[0].text.ends_with("note: declared here\n"));
  CHECK(!found[0].is_from_analyzer);
  CHECK(found[1].message == "Use of a[i] after it is freed");
  CHECK(found[1].is_from_analyzer);
  CHECK(parse_diagnostics("a.c:1:1: error: no [-Wall]\n").empty());
}

TEST_CASE("damaged text is parsed without harm") {
  std::mt19937 dice(1);
  for (int turn = 0; turn < 500; ++turn) {
    const std::string text = turn % 2 ? damaged(dice, kWarnings) : random_bytes(dice, dice() % 99);
    for (const Diagnostic& one : parse_diagnostics(text))
      REQUIRE(one.text.find(one.message) != std::string::npos);
    const std::string source = text + damaged(dice, "a /* b\n*/ \"c\\\"\n'// d\\\ne\n") + ";";
    REQUIRE(std::ranges::count(code_of(source), '\n') == std::ranges::count(source, '\n') + 1);
  }
}

TEST_CASE("records are read with their lists and their fault") {
  const std::vector<Record> records = parse_records(kCrashed + kReturned);
  REQUIRE(records.size() == 2);
  CHECK(records[0].fault.value().object_size == 8);
  CHECK(records[1].head.result == 9);
  CHECK(records[1].calls.at(0).value == -1);
  CHECK(records[1].missteps.at(0).address == 40);
  CHECK(!records[1].fault);
}

TEST_CASE("reading records stops at one that is cut short or written over") {
  const std::string bytes = kReturned + kCrashed;
  for (size_t size = 0; size < bytes.size(); ++size)
    REQUIRE(parse_records(bytes.substr(0, size)).size() == (size < kReturned.size() ? 0 : 1));
  for (const probe_record& bad : {probe_record{.end = 4}, probe_record{.kept_count = UINT32_MAX}})
    CHECK(parse_records(kReturned + bytes_of(bad) + kReturned).size() == 1);
}

TEST_CASE("damaged records are parsed without harm") {
  std::mt19937 dice(2);
  for (int turn = 0; turn < 1000; ++turn) {
    const std::string bytes =
        turn % 4 ? damaged(dice, kReturned + kCrashed + kReturned) : random_bytes(dice, 999);
    for (const Record& record : parse_records(bytes)) {
      REQUIRE(record.calls.size() == record.head.call_count);
      REQUIRE(record.fault.has_value() == (record.head.end == PROBE_CRASHED));
    }
  }
}

TEST_CASE("a nudge changes a number, a length or a repetition") {
  using enum Nudge::Kind;
  CHECK(nudged("2ab", {number, 0, 1}) == "3ab");
  CHECK(nudged("2ab", {length_here, 0, 1}) == "3aab");
  CHECK(nudged("2ab", {length_here, 0, -1}) == "1b");
  CHECK(nudged("2ab", {length_at_end, 0, 1}) == "3abb");
  CHECK(nudged("2ab", {length_at_end, 0, -1}) == "1a");
  CHECK(nudged("[ab]", {repeat, 1, 1, 2}) == "[abab]");
  CHECK(nudged("[ab]", {repeat, 1, -1}) == "[b]");
}

TEST_CASE("steering lands on both sides of a boundary") {
  using enum Nudge::Kind;
  CHECK(steered("(", {{repeat, 0, 1}, 4}, -12) == Inputs{"((", "(((", "((((", "(((((", "(((((("});
  const Inputs decimal = steered("n=12;", {{number, 3, 1}, 1}, -988);
  for (const char* input : {"n=998;", "n=1000;", "n=1002;"}) CHECK(holds(decimal, input));
  CHECK(!holds(decimal, "n=1003;"));
  CHECK(holds(steered("\x01\x00"s, {{number, 0, 1}, 1}, -0x200), "\x01\x02"));
  CHECK(holds(steered("\x01z", {{length_here, 0, 1}, 1}, -3), "\x04zzzz"));
  CHECK(steered("a", {{number, 0, 1}, 0}, 5).empty());
  CHECK(steered("a", {{number, 0, 1}, -1}, INT64_MIN).empty());
}

TEST_CASE("wrapping makes numbers extreme, alone and in pairs") {
  CHECK(holds(wrapped("n=12;", {2}), "n=4294967296;"));
  CHECK(holds(wrapped("abcd", {0}), "\xff\xff\xff\x7f"));
  CHECK(holds(wrapped("abcd", {3}), "\x7f\xff\xff\xff"));
  CHECK(holds(wrapped("abcd", {0, 2}), "\x00\x01\x00\x01"s));
  CHECK(!holds(wrapped("abcd", {0}), "\x00\x01\x00\x01"s));
}

TEST_CASE("any input can be edited at any offset, and stays of a bounded size") {
  std::mt19937 dice(3);
  const int64_t numbers[] = {0, 1, -1, 7, -300, 70'000, INT64_MAX / 2, INT64_MAX, INT64_MIN};
  const auto longest = [](const Inputs& inputs) {
    size_t size = 0;
    for (const std::string& input : inputs) size = std::max(size, input.size());
    return size;
  };
  for (int turn = 0; turn < 200; ++turn) {
    const std::string input = random_bytes(dice, 1 + dice() % 24);
    const std::vector<size_t> offsets = {0, dice() % input.size(), input.size() - 1};
    REQUIRE(longest(wrapped(input, offsets)) < input.size() + 20);
    for (const Nudge& nudge : nudges_at(input, offsets)) {
      REQUIRE(nudged(input, nudge) != input);
      const Lever lever{nudge, numbers[dice() % std::size(numbers)]};
      REQUIRE(longest(steered(input, lever, numbers[dice() % std::size(numbers)])) < 3 << 20);
    }
  }
}

}  // namespace crs::verify::test
