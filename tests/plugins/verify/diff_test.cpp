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

using Tree = std::map<std::string, std::string>;
using Paths = std::set<std::string>;

FileReader reader_of(Tree tree) {
  return [tree = std::move(tree)](const std::string& path) {
    return tree.contains(path) ? std::optional(tree.at(path)) : std::nullopt;
  };
}

Tree changed(Tree tree, const TreeChange& change) {
  for (const std::string& path : change.removed) tree.erase(path);
  for (const auto& [path, text] : change.written) tree[path] = text;
  return tree;
}

Tree tree_in(const fs::path& folder) {
  Tree tree;
  for (const std::string& path : files_below(folder)) tree[path] = read_file(folder / path);
  return tree;
}

std::string output_of(const test::Workspace& workspace, const std::string& script) {
  const test::Result result = workspace.shell(
      "set -e; export GIT_CEILING_DIRECTORIES=$PWD GIT_CONFIG_GLOBAL=/dev/null\n" + script);
  INFO(script << result.out << result.err);
  REQUIRE(result.status == 0);
  return result.out;
}

/// Three commits that do all that commits do. The trees at their ends are in old/ and new/.
constexpr const char* kHistory = R"sh(git init -q repo; cd repo
git config user.name A; git config user.email a@example.org
seq 1 40 >a.c; seq 100 140 >moved.c; seq 200 240 >"gone é.c"; seq 300 340 >model.c; : >void.h
(printf '\0'; seq 1 900) >table.bin
git add -A; git commit -qm start; git tag start; cp -r . ../old
sed -i s/^20$/twenty/ a.c; mkdir src tests; git mv moved.c "src/new name.c"; : >empty.h
printf '#!/bin/sh\n' >tests/run.sh; chmod +x tests/run.sh; printf 'a\0b' >tests/crash
git add -A; git commit -qm 'One

---
diff --git a/a.c b/a.c
--- a/a.c
+++ b/a.c
@@ -1 +1 @@
-1
+quoted
+ and more'
sed -i s/^twenty$/score/ a.c; sed -i s/^120$/x/ "src/new name.c"; git rm -q gone* void.h
sed s/^310$/copy/ model.c >copy.c; sed -i s/^311$/model/ model.c; echo end >>table.bin
git add -A; git commit -qm Two
git commit -q --allow-empty -m Nothing
sed -i s/^21$/last/ a.c; git commit -qam Three; cp -r . ../new; rm -rf ../old/.git ../new/.git
)sh";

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

TEST_CASE("commits apply as git publishes them, and come out again") {
  const test::Workspace workspace;
  output_of(workspace, kHistory);
  const Tree before = tree_in(workspace / "old");
  const Tree after = tree_in(workspace / "new");
  for (const std::string command : {"format-patch --stdout -C", "log -p --binary -C",
                                    "log -p --binary --reverse --stat", "log -p --binary --oneline",
                                    "diff --binary -C", "diff --binary --no-renames --no-prefix"}) {
    const std::string diff = output_of(workspace, "git -C repo " + command + " start..HEAD");
    INFO(command << "\n" << diff);
    const TreeChange change = apply_commits(diff, reader_of(before));
    CHECK(changed(before, change) == after);
    CHECK(change.executable == Paths{"tests/run.sh"});
    CHECK(change.skipped.empty());
    CHECK(!change.is_already_applied);
    const TreeChange undone = apply_commits(diff, reader_of(after));
    CHECK(undone.is_already_applied);
    CHECK(changed(after, undone) == before);

    workspace.write("tree.diff", make_tree_diff(change, reader_of(before)));
    output_of(workspace,
              "rm -rf copy; cp -r old copy; cd copy; git apply ../tree.diff; test -x tests/run.sh");
    CHECK(tree_in(workspace / "copy") == after);
  }
}

TEST_CASE("diff -N creates and deletes files in any time zone") {
  const test::Workspace workspace;
  workspace.write("old/gone.c", "gone\n");
  workspace.write("old/emptied.c", "text\n");
  workspace.write("new/emptied.c", "");
  workspace.write("new/src/made.c", "made\n");
  for (const std::string zone : {"UTC", "EST5", "IST-5:30"}) {
    const std::string diff = output_of(workspace, "TZ=" + zone + " diff -ruN old new || true");
    const TreeChange change = apply_commits(diff, reader_of(tree_in(workspace / "old")));
    CHECK(change.written == tree_in(workspace / "new"));
    CHECK(change.removed == Paths{"gone.c"});
  }
}

TEST_CASE("parts that do no harm to leave out are skipped, each with a sentence") {
  const auto [part, reason] = GENERATE(table<std::string, std::string>({
      {"diff --git a/l.c b/l.c\nnew file mode 120000\n--- /dev/null\n+++ b/l.c\n@@ -0,0 +1 "
       "@@\n+x\n",
       "l.c is left out: it is a symbolic link"},
      {"diff --git a/s b/s\nindex 1..2 160000\n--- a/s\n+++ b/s\n@@ -1 +1 @@\n-a\n+b\n",
       "submodule"},
      {"diff --git a/b.sh b/b.sh\nold mode 100644\nnew mode 100755\n", "only the file's mode"},
      {"Binary files a/tests/logo and b/tests/logo differ\n", "lacks its content"},
      {"--- a/NEWS\n+++ b/NEWS\n" + kHunk, "NEWS is left out: it does not fit"},
      {"--- a/docs/absent.md\n+++ b/docs/absent.md\n" + kHunk, "absent.md is left out"},
  }));
  const TreeChange change =
      apply_commits(kDiff + part, reader_of({{"src/x.c", kBefore}, {"NEWS", "other\n"}}));
  CHECK(change.written == Tree{{"src/x.c", kAfter}});
  REQUIRE(change.skipped.size() == 1);
  CHECK_CONTAINS(change.skipped[0], reason);
}

TEST_CASE("commits that do not fit are refused with the cause") {
  const auto [diff, cause] = GENERATE(table<std::string, std::string>({
      {replace_all(kDiff, " two", " 2"), "does not apply"},
      {replace_all(kDiff, "x.c", "y.c"), "not a regular file"},
      {"--- /dev/null\n+++ b/src/x.c\n@@ -0,0 +1 @@\n+x\n", "has with other content"},
      {"--- a/src/x.c\n+++ /dev/null\n@@ -1 +0,0 @@\n-one\n", "lines that it does not expect"},
      {"--- /dev/null\n+++ b/.git/config\n@@ -0,0 +1 @@\n+x\n", "cannot be a file"},
      {"diff --git a/y b/z\nrename from ../y\nrename to z\n", "not a path inside"},
      {"diff --git a/z.c b/z.c\nnew file mode 100644\nGIT binary patch\nliteral 3\nA00000\n",
       "damaged"},
      {"\x1b[1m--- a/src/x.c\x1b[m\n\x1b[1m+++ b/src/x.c\x1b[m\n", "colour codes"},
  }));
  CHECK_THROWS_WITH(apply_commits(diff, reader_of({{"src/x.c", kBefore}})), Catch::Contains(cause));
}

TEST_CASE("a fix that is in the tree is not applied a second time") {
  const std::string twice = "a\nb\nc\nbad\nd\ne\nf\na\nb\nc\nbad\nd\ne\nf\n";
  for (const std::string& fixed : {twice + "appended\n", "a\nb\nc\ngood" + twice.substr(9)}) {
    const TreeChange change =
        apply_commits(make_diff("x.c", twice, fixed), reader_of({{"x.c", fixed}}));
    CHECK(change.is_already_applied);
    CHECK(change.written == Tree{{"x.c", twice}});
  }
}

TEST_CASE("what make_tree_diff writes, apply_commits, git and patch all apply") {
  std::mt19937 dice(3);
  const test::Workspace workspace;
  for (const bool has_binaries : {false, true}) {
    Tree before;
    TreeChange change;
    const auto content = [&] {
      if (dice() % 5 == 0) return std::string();
      return random_text(dice) + std::string(has_binaries ? dice() % 2 : 0, '\0');
    };
    for (int file = 0; file < 80; ++file) {
      const std::string path = std::to_string(file) + (file % 3 ? "/x.c" : " é.c");
      if (dice() % 3) before[path] = content();
      const std::string text = content();
      if (before.contains(path) && (dice() % 3 == 0 || before[path] == text)) {
        change.removed.insert(path);
        continue;
      }
      change.written[path] = text;
      if (dice() % 4 == 0) change.executable.insert(path);
    }
    const std::string diff = make_tree_diff(change, reader_of(before));
    const TreeChange again = apply_commits(diff, reader_of(before));
    CHECK(again.written == change.written);
    CHECK(again.removed == change.removed);
    CHECK(again.executable == change.executable);

    workspace.write("tree.diff", diff);
    for (const std::string tool : {"git apply --whitespace=nowarn", "patch -s -f -p1 --binary"}) {
      if (has_binaries && tool.starts_with("patch")) continue;
      fs::remove_all(workspace / "copy");
      for (const auto& [path, text] : before) workspace.write("copy/" + path, text);
      output_of(workspace, "cd copy; " + tool + " <../tree.diff");
      CHECK(tree_in(workspace / "copy") == changed(before, change));
    }
  }
  const TreeChange edit{.written = {{"src/x.c", kAfter}}};
  CHECK(make_tree_diff(edit, reader_of({{"src/x.c", kBefore}})) == kDiff);
}
