// The files to read and the flags to read them with: from the build if there is one, else guessed.
#pragma once

#include <crs/toolkit/build.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace crs::recon {

struct SourceUnit {
  std::string path;  ///< A target path, or for a file that the build wrote, a sandbox path.
  std::vector<std::string> flags;
  bool is_library = true;
};

class Sources {
 public:
  /// The task consumes target/1, and compilation/1 as an option.
  explicit Sources(const Task& task);

  const std::optional<Build>& build() const { return build_; }
  const fs::path& root() const { return root_; }
  /// All that a parser or the analyzer may read.
  const std::vector<fs::path>& folders() const { return folders_; }
  /// The target's files.
  const std::vector<std::string>& files() const { return files_; }
  /// The library's, then the harnesses and some of the tests and examples.
  const std::vector<SourceUnit>& units() const { return units_; }

  /// For a header that no unit includes.
  SourceUnit unit_for_header(const std::string& path) const;
  fs::path file(const std::string& path) const;
  /// The reverse of `file`. Nothing for the system's files.
  std::optional<std::string> path_of(const fs::path& file) const;
  bool is_library(const std::string& path) const;

 private:
  void add_compiled_units();
  void add_other_units();
  std::vector<std::string> guessed_flags(bool is_cxx) const;

  std::optional<Build> build_;
  fs::path root_;
  std::vector<fs::path> folders_;
  std::vector<std::string> files_;
  std::vector<SourceUnit> units_;
  std::vector<std::string> guessed_;
};

bool is_header(const std::string& path);
bool is_cxx_file(const std::string& path);

/// Include folders and macros from compile_flags.txt, compile_commands.json and #include lines.
std::vector<std::string> guess_flags(const fs::path& root, const std::vector<std::string>& files);

/// The headers that the library's users include.
std::set<std::string> public_headers(const Sources& sources);

}  // namespace crs::recon
