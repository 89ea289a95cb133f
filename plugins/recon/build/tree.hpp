// A target's files, and what can be told from them without running anything.
#pragma once

#include "build/settings.hpp"

namespace crs {

bool is_source_file(const std::string& path);

class Tree {
 public:
  explicit Tree(fs::path root) : root_(std::move(root)), files_(files_below(root_)) {}

  const Words& files() const { return files_; }
  bool has(const std::string& path) const;
  /// Empty when it cannot be read.
  std::string text(const std::string& path) const;

  /// The files that match a user's patterns: paths, folders or globs. Throws Error, naming
  /// `member` of crs.json, for a pattern that matches nothing.
  Words matching(const Words& patterns, const std::string& member) const;

  /// Sources that define LLVMFuzzerTestOneInput.
  Words harness_sources() const;
  /// Seed folders, or when there are none, the data files of the tests and examples.
  Words samples() const;
  Words dictionaries() const;

 private:
  fs::path root_;
  Words files_;
};

/// Whether it has a source or a header.
bool has_code(const Tree& tree);

inline bool has_build_system(const Tree& tree) {
  return tree.has("CMakeLists.txt") || tree.has("meson.build") || tree.has("configure.ac") ||
         tree.has("configure") || tree.has("Makefile");
}

}  // namespace crs
