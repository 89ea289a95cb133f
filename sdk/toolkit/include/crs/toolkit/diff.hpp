// Unified diffs: read them, apply them in memory and write them. Line endings are kept.
#pragma once

#include <crs/task.hpp>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace crs {

/// Lines that were replaced, counted from 1. Where a count is zero, `first` is the line that
/// follows the gap.
struct LineChange {
  int old_first = 0;
  int old_count = 0;
  int new_first = 0;
  int new_count = 0;
};

struct Hunk {
  int old_start = 0;
  int new_start = 0;
  /// Each starts with a space, + or -, and has its line ending unless the file has none there.
  std::vector<std::string> lines;
};

struct FileDiff {
  /// Relative, without the a/ or b/ prefix. The new name, unless the file is deleted.
  std::string path;
  std::vector<Hunk> hunks;
  bool is_created = false;
  bool is_deleted = false;
  /// What it does besides editing text, as in "renames a file". apply_diff refuses these.
  std::string special;

  /// As the hunks state them, without their context.
  std::vector<LineChange> changes() const;
};

/// Reads the output of diff -u, git diff and git format-patch; text around the diff is ignored.
/// Throws Error for a malformed diff, one with no file, one over 16 MiB, and a path that is
/// absolute or has `..`.
std::vector<FileDiff> parse_diff(std::string_view text);

/// A file's content by relative path; nothing when there is no such regular file.
using FileReader = std::function<std::optional<std::string>(const std::string& path)>;

/// The whole new content of each file that changes. A hunk may have moved, but its context must
/// match; added lines get the file's line ending. Throws Error when a hunk does not apply, and for
/// anything but an edit to the text of an existing file.
std::map<std::string, std::string> apply_diff(const std::vector<FileDiff>& diff,
                                              const FileReader& read);

/// What commits do to a tree, by relative path.
struct TreeChange {
  /// The whole new content of each file that is edited, created or renamed to.
  std::map<std::string, std::string> written = {};
  std::set<std::string> removed = {};
  /// The written files that must be made executable. Any other that exists keeps its mode.
  std::set<std::string> executable = {};
  /// A sentence for each part that could not be applied and does no harm to leave out: a binary
  /// file whose content the diff lacks, a link, a submodule, a bare change of mode, or a change
  /// that does not fit a file which is not source code, such as a ChangeLog.
  std::vector<std::string> skipped = {};
  /// The tree has the commits already, and this change takes them out again.
  bool is_already_applied = false;
};

/// Applies commits as their authors publish them: one or several, from git diff, git format-patch,
/// git log -p or diff -ruN, with new, deleted, renamed, copied and binary files. It makes no link.
/// Throws Error as parse_diff does, and when neither the commits nor their reverse apply.
TreeChange apply_commits(std::string_view text, const FileReader& read);

/// A diff for `git apply` that makes `change` in the tree that `read` gives. `patch -p1` takes it
/// too, unless a file is binary. Plain edits come first, as make_diff writes them.
std::string make_tree_diff(const TreeChange& change, const FileReader& read);

/// The fewest line replacements that turn `before` into `after`, in order.
std::vector<LineChange> changed_lines(std::string_view before, std::string_view after);

/// The old number of a new line. A line that was added counts as the first that it replaced.
int old_line(const std::vector<LineChange>& changes, int new_line);

/// A diff of one file for `git apply` and `patch -p1`; empty when nothing differs. Diffs of
/// several files can be concatenated.
std::string make_diff(const std::string& path, std::string_view before, std::string_view after);

}  // namespace crs
