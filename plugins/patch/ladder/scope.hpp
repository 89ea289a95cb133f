// What a diff changes, and whether a fix may change that.
#pragma once

#include <crs/toolkit/crash_report.hpp>
#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/fuzz.hpp>
#include <map>
#include <string>
#include <vector>

#include "ladder/ladder.hpp"

namespace crs {

/// A diff, applied in memory.
struct Edit {
  /// Throws Error when the diff does not apply, or changes nothing.
  Edit(std::string_view text, const FileReader& read);

  /// Why it cannot be a fix; empty when it can.
  std::string objection(const Build* build) const;

  int line_count() const;
  /// The changed lines and `margin` more on either side.
  std::vector<LineRange> old_ranges(int margin) const;
  std::vector<LineRange> new_ranges(int margin) const;
  /// A crash of the patched code, with the line numbers of the unpatched code.
  CrashReport unpatched(CrashReport report) const;
  /// Lines between a place of the unpatched code and the nearest change.
  int distance_to(const std::string& file, int line) const;

  /// How many more branches the code has, and how many more uses of `&&` or `||`.
  int new_branches() const;
  int new_uses(const std::string& op) const;
  bool extends_a_test(const std::string& op) const {
    return new_branches() == 0 && new_uses(op) > 0;
  }
  /// Whether it brings a number of its own, other than 0 and 1.
  bool has_new_number() const;
  /// The characters of the added lines' character literals.
  std::string new_characters() const;

  Changes files;
  std::map<std::string, std::vector<LineChange>> lines;
  std::string diff;  ///< Written afresh.
  std::string added;
  std::string removed;
};

/// The scope tier. Sets `edit` if the diff applies. Without a build, files are judged by name.
Tier check_scope(std::string_view diff, const FileReader& read, const Build* build,
                 std::optional<Edit>& edit);

}  // namespace crs
