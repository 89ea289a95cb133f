#include <crs/toolkit/diff.hpp>
#include <random>

#include "support/catch.hpp"
#include "support/program.hpp"

using namespace crs;

namespace {

const std::string kBefore = "one\ntwo\n\nthree\nfour\n";
const std::string kAfter = "one\ntwo\n\n3\nfour\n";
const std::string kHunk = "@@ -1,5 +1,5 @@\n one\n two\n \n-three\n+3\n four\n";
const std::string kDiff = "--- a/src/x.c\n+++ b/src/x.c\n" + kHunk;

std::string applied(const std::string& diff, const std::string& before = kBefore) {
  const auto read = [&](const std::string& path) {
    return path == "src/x.c" ? std::optional(before) : std::nullopt;
  };
  return apply_diff(parse_diff(diff), read).at("src/x.c");
}

std::string refusal(const std::string& diff) {
  try {
    return "applied: " + applied(diff);
  } catch (const Error& error) {
    return error.what();
  }
}

std::string random_text(std::mt19937& dice) {
  static const char* const lines[] = {"a\n",    "b\n",    "c\r\n",  "\n",
                                      "-- d\n", "++ e\n", "\\ f\n", "g \n"};
  std::string text;
  for (auto count = dice() % 30; count > 0; --count) text += lines[dice() % std::size(lines)];
  return dice() % 4 ? text : text + "last";
}

}  // namespace

TEST_CASE("a diff applies as people save it") {
  const std::string mail =
      "From 1234 Mon Sep 17 00:00:00 2001\nSubject: [PATCH] x\n\n---\n src/x.c | 2 +-\n\n";
  const std::string git = "diff --git a/src/x.c b/src/x.c\nindex 12..34 100644\n";
  for (const std::string& diff :
       {kDiff, git + kDiff, mail + git + kDiff + "-- \n2.39.5\n", "\xef\xbb\xbf" + kDiff,
        "```diff\n" + kDiff + "```\n", replace_all(kDiff, "\n", "\r\n"),
        replace_all(kDiff, " \n", "\n"), kDiff.substr(0, kDiff.size() - 1),
        replace_all(kDiff, "-1,5 +1,5", "-40,5 +40,5"),
        "--- old/src/x.c\t2024-01-01 10:00:00\n+++ new/src/x.c\t2024-01-01 10:00:01\n" + kHunk,
        "--- src/x.c.orig\n+++ src/x.c\n" + kHunk}) {
    INFO(diff);
    CHECK(applied(diff) == kAfter);
  }
  CHECK(applied(kDiff, replace_all(kBefore, "\n", "\r\n")) == replace_all(kAfter, "\n", "\r\n"));
}

TEST_CASE("a diff that is more than an edit inside the target is refused") {
  const std::string git = "diff --git a/src/x.c b/src/x.c\n";
  CHECK_CONTAINS(refusal("--- a/../x.c\n+++ b/../x.c\n" + kHunk), "not a path inside");
  CHECK_CONTAINS(refusal("--- \"a/\\056./x\"\n+++ \"b/\\056./x\"\n" + kHunk), "not a path inside");
  CHECK_CONTAINS(refusal("--- /src/x.c\n+++ /src/x.c\n" + kHunk), "not a path inside");
  CHECK_CONTAINS(refusal("--- a//src/x.c\n+++ b//src/x.c\n" + kHunk), "not a path inside");
  CHECK_CONTAINS(refusal(git + "index 1..2 120000\n" + kDiff), "symbolic link");
  CHECK_CONTAINS(refusal(git + "old mode 100644\nnew mode 100755\n" + kDiff), "mode");
  CHECK_CONTAINS(refusal(git + "rename from src/y.c\nrename to src/x.c\n"), "renames");
  CHECK_CONTAINS(refusal("--- /dev/null\n+++ b/new.c\n@@ -0,0 +1 @@\n+x\n"), "creates a file");
  CHECK_CONTAINS(refusal(kDiff + "Binary files a/logo and b/logo differ\n"), "binary");
}

TEST_CASE("a damaged diff is refused with the cause") {
  CHECK_CONTAINS(refusal(""), "not a unified diff");
  CHECK_CONTAINS(refusal("\xff\xfe-"), "UTF-16");
  CHECK_CONTAINS(refusal(replace_all(kDiff, "\n", "\r")), "CR alone");
  CHECK_CONTAINS(refusal(kDiff + "+five\n"), "too small");
  CHECK_CONTAINS(refusal(kDiff.substr(0, kDiff.size() - 6)), "not complete");
  CHECK_CONTAINS(refusal(replace_all(kDiff, " two", " 2")), "does not apply");
  CHECK_CONTAINS(refusal(replace_all(kDiff, "x.c", "y.c")), "not a regular file");
}

TEST_CASE("what make_diff writes, apply_diff, git and patch all apply") {
  std::mt19937 dice(1);
  const test::Workspace workspace;
  std::string all;
  for (int round = 0; round < 300; ++round) {
    const std::string before = random_text(dice);
    const std::string after = dice() % 2 ? random_text(dice) : replace_all(before, "b\n", "x\ny\n");
    if (before == after) continue;
    const std::string diff = make_diff("src/x.c", before, after);
    INFO(diff);
    REQUIRE(applied(diff, before) == after);
    REQUIRE(parse_diff(diff)[0].changes().size() == changed_lines(before, after).size());
    if (round >= 60 || after.empty()) continue;
    const std::string name = std::to_string(round) + (round % 2 ? " é.c" : " plain.c");
    for (const char* copy : {"git/", "patch/"}) workspace.write(copy + name, before);
    workspace.write("wanted/" + name, after);
    all += make_diff(name, before, after);
  }
  workspace.write("all.diff", all);
  const test::Result result = workspace.shell(
      "(cd git && GIT_CEILING_DIRECTORIES=$PWD/.. git apply --whitespace=nowarn ../all.diff) && "
      "(cd patch && patch -s -p1 --binary < ../all.diff) && diff -r git wanted && diff -r patch "
      "wanted");
  INFO(result.out << result.err);
  CHECK(result.status == 0);
}

TEST_CASE("a mangled diff is applied or refused, and nothing else") {
  std::mt19937 dice(2);
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string diff = kDiff;
    diff.replace(dice() % diff.size(), dice() % 3, dice() % 3, "@-+ \n\\9/\""[dice() % 9]);
    try {
      apply_diff(parse_diff(diff), [](const std::string&) { return kBefore; });
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 300);
  CHECK(refused < 1000);
}

TEST_CASE("new line numbers map back to old ones") {
  const std::vector<LineChange> changes = changed_lines("a\nb\nc\nd\n", "a\nx\ny\nb\nd\n");
  CHECK(old_line(changes, 1) == 1);
  CHECK(old_line(changes, 3) == 2);
  CHECK(old_line(changes, 4) == 2);
  CHECK(old_line(changes, 5) == 4);
}
