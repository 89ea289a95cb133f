// The target's files, as triage needs them. For one thread at a time.
#pragma once

#include <crs/toolkit/crash_report.hpp>
#include <crs/toolkit/files.hpp>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace crs::triage {

struct Resolved {
  std::string path;     ///< In the target. Empty when there is none.
  std::string problem;  ///< Why not.
  /// What the given path has before it: where the target was on that machine.
  std::string root = {};
};

class Sources {
 public:
  explicit Sources(fs::path root) : root_(std::move(root)) {}

  const fs::path& root() const { return root_; }

  /// The file that a path from any machine means. One of the two paths must end with the other, and
  /// the longest wins.
  const Resolved& resolve(const std::string& path);

  /// Whether the target has any C or C++.
  bool has_code();

  /// A report from another machine, with the target's paths. If it is in the target at all, frames
  /// that are not count as the runtime's.
  CrashReport in_target(CrashReport report);

  /// The line that holds a byte. For one past the file's end, a line that the file lacks.
  int line_at(const std::string& file, size_t offset);

  /// Empty for a file that the target lacks.
  const std::vector<std::string_view>& lines(const std::string& file);
  /// Without its indentation. Empty for a line that the file lacks.
  std::string_view line(const std::string& file, int number);

  /// Names a line by its text, and its place among equal lines of its function, so that the name
  /// survives edits elsewhere.
  std::string fingerprint(const std::string& file, int number);

 private:
  struct File {
    std::string text;
    std::vector<std::string_view> lines;
  };

  Resolved find(const std::string& path);

  fs::path root_;
  std::optional<bool> has_code_;
  std::map<std::string, std::vector<std::string>> by_name_;
  std::map<std::string, Resolved> resolved_;
  std::map<std::string, File> files_;
};

}  // namespace crs::triage
