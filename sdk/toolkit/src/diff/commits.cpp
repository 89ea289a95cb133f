// Applies whole commits to a tree in memory, forwards or in reverse.
#include "diff/commits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/build.hpp>
#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

/// Nothing stands for a file that is not there.
using Content = std::optional<std::string>;
using Files = std::map<std::string, Content>;

constexpr size_t kSha1Digits = 40;
constexpr size_t kMostBytes = size_t{256} << 20;

bool has_mode(const FilePart& file, std::string_view mode) {
  return file.before.mode == mode || file.after.mode == mode;
}

/// Why a part is never applied; empty for most.
std::string_view reason_to_skip(const FilePart& file) {
  if (has_mode(file, "120000")) return "it is a symbolic link";
  if (has_mode(file, "160000")) return "it is a submodule";
  if (file.is_binary && !file.after.binary)
    return "it is a binary file, and the diff lacks its content, which `git diff --binary` gives";
  return {};
}

void check_is_file_name(const std::string& path) {
  const bool is_in_git = contains("/" + lower(path) + "/", "/.git/");
  if (is_in_git || path == "." || path.ends_with('/'))
    throw Error(fmt::format("the diff names \"{}\", which cannot be a file of the target", path));
}

/// A file may really be dated 1970, so its side of the hunk must be empty as well.
void read_epoch_stamps(FilePart& file) {
  if (file.hunks.size() != 1) return;
  file.is_created |= file.before.has_epoch_stamp && file.hunks[0].old_start == 0;
  file.is_deleted |= file.after.has_epoch_stamp && file.hunks[0].new_start == 0;
}

void reverse(FilePart& file) {
  std::swap(file.before, file.after);
  std::swap(file.is_created, file.is_deleted);
  for (Hunk& hunk : file.hunks) {
    std::swap(hunk.old_start, hunk.new_start);
    for (std::string& line : hunk.lines)
      if (line[0] != ' ') line[0] = line[0] == '+' ? '-' : '+';
  }
  if (file.is_copy) {
    file.is_deleted = true;
    file.origin.clear();
  } else if (!file.origin.empty()) {
    std::swap(file.origin, file.path);
  }
}

std::vector<Commit> reversed(std::vector<Commit> commits) {
  std::ranges::reverse(commits);
  for (Commit& commit : commits) {
    std::ranges::reverse(commit);
    for (FilePart& file : commit) reverse(file);
  }
  return commits;
}

std::string patched_binary(const FilePart& file, const std::string& before) {
  try {
    if (!file.is_created && file.before.blob.size() == kSha1Digits &&
        file.before.blob != blob_id(before))
      throw Error("the file has other content than it expects");
    return apply_binary(*file.after.binary, before);
  } catch (const Error& error) {
    throw Error(fmt::format("the change to {} does not apply: {}", file.path, error.what()));
  }
}

/// What came of applying commits in one direction.
struct Attempt {
  TreeChange change;
  bool fits_exactly = true;

  bool changes_nothing() const { return change.written.empty() && change.removed.empty(); }
};

class Tree {
 public:
  explicit Tree(const FileReader& read) : read_(read) {}

  Attempt apply_all(const std::vector<Commit>& commits) {
    for (const Commit& commit : commits) {
      copied_.clear();
      for (const FilePart& file : commit)
        if (file.is_copy && !file.origin.empty()) copied_[file.origin] = content(file.origin);
      for (const FilePart& file : commit) apply_or_skip(file);
    }
    return result();
  }

 private:
  Content content(const std::string& path) const {
    const auto found = files_.find(path);
    return found == files_.end() ? read_(path) : found->second;
  }

  void skip(const std::string& path, std::string_view reason) {
    const std::string sentence = fmt::format("The change to {} is left out: {}.", path, reason);
    if (!std::ranges::count(skipped_, sentence)) skipped_.push_back(sentence);
  }

  void apply_or_skip(const FilePart& file) {
    if (const std::string_view reason = reason_to_skip(file); !reason.empty())
      return skip(file.path, reason);
    const auto is_code = [](const std::string& path) {
      return role_by_name(path) != FileRole::other;
    };
    try {
      apply(file);
    } catch (const Error&) {
      if (is_code(file.path) || is_code(file.origin)) throw;
      fits_exactly_ = false;
      skip(file.path, "it does not fit this version of the target, and is not to source code");
    }
    if (bytes_ > kMostBytes) throw Error("the diff writes over 256 MiB; give a smaller change");
  }

  void apply(const FilePart& file) {
    const bool is_moved = !file.origin.empty();
    if (!is_moved && !file.is_created && !file.is_deleted && !file.is_binary && file.hunks.empty())
      return note_mode(file);
    const std::string after = patched(file, starting_content(file));
    if (file.is_deleted) return remove(file, after);
    if (is_moved || file.is_created) check_is_free(file.path, after);
    // Git states no mode for a file that only moves, and a FileReader gives none.
    if (is_moved && file.after.mode.empty() && after.starts_with("#!"))
      executable_.insert(file.path);
    if (is_moved && !file.is_copy) files_[file.origin] = std::nullopt;
    note_mode(file);
    files_[file.path] = after;
    bytes_ += is_moved || file.is_binary ? after.size() : 0;
  }

  std::string starting_content(const FilePart& file) const {
    if (file.is_created) return {};
    const std::string& path = file.origin.empty() ? file.path : file.origin;
    // A copy is of the file as it was before the commit, which may change it too.
    const Content found = file.is_copy && !file.is_deleted ? copied_.at(path) : content(path);
    if (!found) fail_for_absent(path);
    return *found;
  }

  std::string patched(const FilePart& file, const std::string& before) {
    if (file.is_binary) return patched_binary(file, before);
    if (file.is_created && file.hunks.empty() && !blob_id("").starts_with(file.after.blob))
      throw Error(fmt::format("the diff creates {}, but lacks its content", file.path));
    Applied applied = apply_hunks(file, before);
    fits_exactly_ &= applied.is_in_place;
    return std::move(applied.text);
  }

  void remove(const FilePart& file, const std::string& rest) {
    if (!rest.empty() && !file.hunks.empty() && !file.is_copy)
      throw Error(
          fmt::format("the diff deletes {}, which has lines that it does not expect; make "
                      "the diff against this version of the target",
                      file.path));
    files_[file.path] = std::nullopt;
    executable_.erase(file.path);
  }

  void check_is_free(const std::string& path, const std::string& wanted) {
    const Content present = content(path);
    if (!present) return;
    if (!present->empty() && present != wanted)
      throw Error(
          fmt::format("the diff creates {}, which the target has with other content; make "
                      "the diff against this version of the target",
                      path));
    fits_exactly_ = false;
  }

  void note_mode(const FilePart& file) {
    if (file.changes_mode) mode_changed_.insert(file.path);
    if (!file.changes_mode && !file.is_created && file.origin.empty()) return;
    if (file.after.mode == "100755") executable_.insert(file.path);
    if (file.after.mode == "100644") executable_.erase(file.path);
  }

  Attempt result() {
    TreeChange change;
    for (auto& [path, after] : files_) {
      if (after == read_(path)) continue;
      if (!after)
        change.removed.insert(path);
      else
        change.written[path] = std::move(*after);
      if (after && executable_.contains(path)) change.executable.insert(path);
    }
    for (const std::string& path : mode_changed_)
      if (!files_.contains(path)) skip(path, "it changes only the file's mode");
    change.skipped = skipped_;
    return {std::move(change), fits_exactly_};
  }

  const FileReader& read_;
  Files files_;
  Files copied_;
  std::set<std::string> executable_;
  std::set<std::string> mode_changed_;
  std::vector<std::string> skipped_;
  size_t bytes_ = 0;
  bool fits_exactly_ = true;
};

/// Nothing unless the commits can be taken out of the tree.
std::optional<Attempt> undo(const std::vector<Commit>& commits, const FileReader& read) {
  try {
    Attempt attempt = Tree(read).apply_all(reversed(commits));
    attempt.change.is_already_applied = true;
    if (attempt.changes_nothing()) return std::nullopt;
    return attempt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

TreeChange apply_commits(std::string_view text, const FileReader& read) {
  std::vector<Commit> commits = parse_commits(text);
  for (Commit& commit : commits) {
    for (FilePart& file : commit) {
      check_is_file_name(file.path);
      check_is_file_name(file.origin);
      file.is_copy &= !file.origin.empty();
      read_epoch_stamps(file);
    }
  }
  Attempt forward;
  try {
    forward = Tree(read).apply_all(commits);
  } catch (const Error&) {
    if (const auto backward = undo(commits, read)) return backward->change;
    throw;
  }
  if (forward.fits_exactly) return forward.change;
  // A fix that is in the tree may apply once more: to similar code, or at the end of a file.
  const auto backward = undo(commits, read);
  const bool is_applied = backward && (backward->fits_exactly || forward.changes_nothing());
  return is_applied ? backward->change : forward.change;
}

}  // namespace crs
