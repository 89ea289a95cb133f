// Files and folders. A target, or anything that ran in the sandbox, may have planted symbolic
// links and pipes in a folder: read what they wrote only through read_inside and files_below.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crs {

namespace fs = std::filesystem;

/// Throws Error, naming the file.
std::string read_file(const fs::path& path);

/// Creates missing folders, and replaces whatever is at `path` without following it.
void write_file(const fs::path& path, std::string_view bytes, bool executable = false);

/// The regular file `relative` below `root`, if it is there, has at most `limit` bytes, and is
/// reached without leaving `root`.
std::optional<std::string> read_inside(const fs::path& root, const fs::path& relative,
                                       size_t limit = size_t{64} << 20);

/// The relative paths of the regular files below `root`, sorted. Links are not followed.
std::vector<std::string> files_below(const fs::path& root);

/// A writable copy of a folder, with links copied as links.
void copy_folder(const fs::path& from, const fs::path& to);

/// A new, empty folder in `parent`, which is deleted with this object.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

}  // namespace crs
