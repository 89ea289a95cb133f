// A diff, applied in memory and sorted by what each file is for.
#pragma once

#include <crs/toolkit/diff.hpp>
#include <map>
#include <string>
#include <vector>

#include "verify/observations.hpp"

namespace crs::verify {

/// The same lines without comments, indentation and trailing blanks.
std::string code_of(std::string_view source);

class Change {
 public:
  /// A file that the compiler reads and that is the library's.
  struct Source {
    std::string code_before;
    std::string code_after;
    std::vector<LineChange> code_changes;
  };

  /// Throws Error when the diff does not apply, or changes nothing. Without a build, files are
  /// judged by name.
  Change(std::string_view text, const FileReader& read, const Build* build);

  ChangeFacts facts() const;
  /// A place in the patched code, with the line number of the unpatched.
  Place unpatched(Place place) const;
  CrashReport unpatched(CrashReport report) const;
  Place patched(Place unpatched_place) const;
  /// Whether the patch wrote the code of a line of the patched tree, or removes that of a line of
  /// the unpatched.
  bool writes(const Place& patched_place) const;
  bool removes(const Place& unpatched_place) const;

  std::string diff;  ///< Written afresh.
  bool is_already_applied = false;
  Variant undo;  ///< When it is already applied: from the given tree to the unpatched one.
  /// What the harnesses are built with. Their own files and the tests stay as they were.
  Variant fix;
  /// Documents, data and new tests, which only the tests may need.
  Variant extras;
  /// Its edits to the tests and harnesses that there were.
  Variant own_tests;
  Variant own_harnesses;
  std::map<std::string, Source> sources;

 private:
  void sort_in(const std::string& path, const std::optional<std::string>& before,
               const std::optional<std::string>& after, const Build* build);

  std::vector<ChangeFacts::File> files_;
  std::vector<std::string> skipped_;
  int changed_lines_ = 0;
};

/// Both sets of changes.
Variant joined(Variant first, const Variant& second);
inline bool is_empty(const Variant& variant) {
  return variant.changes.empty() && variant.removed.empty();
}

}  // namespace crs::verify
