#include "store/blobs.hpp"

#include <fmt/format.h>

#include <crs/toolkit/text.hpp>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "store/digest.hpp"

namespace crs::host {
namespace {

Content digest_path(const fs::path& path, const fs::path& copy = {}) {
  return fs::is_directory(fs::symlink_status(path)) ? digest_folder(path, copy)
                                                    : digest_file(path, copy);
}

bool is_small_file(const fs::path& path) {
  return fs::is_regular_file(fs::symlink_status(path)) && fs::file_size(path) <= Blobs::kSmall;
}

}  // namespace

Content Blobs::put(std::string_view bytes) const {
  if (bytes.size() > limits::kFileBytes)
    throw Error(fmt::format("it is over the limit of {} MiB", limits::kFileBytes / limits::kMiB));
  Content content{sha256(bytes), bytes.size()};
  if (bytes.size() <= kSmall) {
    content.data = bytes;
    return content;
  }
  const TemporaryFolder staging(staging_);
  write_file(staging / "blob", bytes);
  return adopt(staging / "blob", content);
}

Content Blobs::put_path(const fs::path& file_or_folder) const {
  if (is_small_file(file_or_folder)) return put(read_file(file_or_folder));
  const TemporaryFolder staging(staging_);
  return adopt(staging / "blob", digest_path(file_or_folder, staging / "blob"));
}

Content Blobs::put_known_path(const fs::path& file_or_folder) const {
  if (is_small_file(file_or_folder)) return put(read_file(file_or_folder));
  const Content content = digest_path(file_or_folder);
  return intact(content) ? content : put_path(file_or_folder);
}

fs::path Blobs::path(const Content& content) const {
  return blobs_ / (content.is_folder ? content.digest + ".d" : content.digest);
}

std::string Blobs::read(const Content& content) const {
  return content.data ? *content.data : read_file(path(content));
}

bool Blobs::intact(const Content& content) const {
  if (content.data) return sha256(*content.data) == content.digest;
  try {
    return digest_path(path(content)).digest == content.digest;
  } catch (const std::exception&) {
    return false;
  }
}

Content Blobs::adopt(const fs::path& staged, Content content) const {
  std::error_code error;
  fs::rename(staged, path(content), error);
  // A folder that is there already stays, since a task may be reading it, unless it is damaged.
  if (error && !intact(content)) {
    fs::remove_all(path(content));
    fs::rename(staged, path(content));
  }
  return content;
}

}  // namespace crs::host
