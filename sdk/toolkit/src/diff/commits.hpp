// A diff with all that git says about each file, and the functions that the diff sources share.
#pragma once

#include <crs/toolkit/diff.hpp>

namespace crs {

/// One hunk of a `GIT binary patch`, not yet decoded.
struct BinaryHunk {
  bool is_delta = false;
  size_t size = 0;
  std::vector<std::string> lines;
};

/// A file before or after a commit. What the diff does not state is empty.
struct FileSide {
  std::string mode;                  ///< As in 100644.
  std::string blob;                  ///< Git's id of the content, or the start of it.
  std::optional<BinaryHunk> binary;  ///< Makes this side from the other.
  bool has_epoch_stamp = false;      ///< How `diff -N` marks a file that is not there.
};

struct FilePart : FileDiff {
  FileSide before;
  FileSide after;
  std::string origin;  ///< The path that it is renamed or copied from.
  bool is_copy = false;
  bool is_binary = false;
  bool changes_mode = false;
};

using Commit = std::vector<FilePart>;

// parse.cpp

/// Oldest first. Throws as parse_diff does.
std::vector<Commit> parse_commits(std::string_view text);

// apply.cpp

struct Applied {
  std::string text;
  bool is_in_place = true;  ///< Each hunk was found where it says it is.
};

Applied apply_hunks(const FileDiff& diff, std::string_view before);
[[noreturn]] void fail_for_absent(const std::string& path);

// binary.cpp

std::string blob_id(std::string_view content);
/// Throws Error when the hunk is damaged, or is a delta for other content.
std::string apply_binary(const BinaryHunk& hunk, std::string_view before);
/// The text of a hunk that makes `content`.
std::string binary_literal(std::string_view content);

}  // namespace crs
