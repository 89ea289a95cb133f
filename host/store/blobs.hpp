// Content too large for the index, in files and folders named by their digests. Whole content
// appears at once, by a rename, so workers on any machine may write here.
#pragma once

#include <crs/toolkit/files.hpp>

#include "store/artifact.hpp"

namespace crs::host {

class Blobs {
 public:
  /// Files up to this size are kept in the index.
  static constexpr size_t kSmall = 16 << 10;

  /// `store` is the .crs folder.
  explicit Blobs(const fs::path& store) : blobs_(store / "blobs"), staging_(store / "tmp") {}

  Content put(std::string_view bytes) const;
  Content put_path(const fs::path& file_or_folder) const;
  /// As put_path, but quicker for what is probably here already.
  Content put_known_path(const fs::path& file_or_folder) const;

  fs::path path(const Content& content) const;
  std::string read(const Content& content) const;
  /// Whether the content is there and still has its digest.
  bool intact(const Content& content) const;

 private:
  Content adopt(const fs::path& staged, Content content) const;

  fs::path blobs_;
  fs::path staging_;
};

}  // namespace crs::host
