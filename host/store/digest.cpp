#include "store/digest.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "base/owned_fd.hpp"

namespace crs::host {
namespace {

class Hash {
 public:
  Hash() {
    static EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
    EVP_DigestInit_ex(context_.get(), algorithm, nullptr);
  }

  void add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }

  std::string hex() {
    std::array<unsigned char, 32> digest{};
    EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(digest, ""));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free};
};

std::string failure(const char* action, const fs::path& path) {
  return fmt::format("cannot {} {}: {}", action, path.string(), std::strerror(errno));
}

Content hash_and_copy(const fs::path& file, const fs::path& copy, struct stat& status) {
  const OwnedFd source(open(file.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (fstat(source.get(), &status) != 0) throw Error(failure("read", file));
  if (!S_ISREG(status.st_mode)) throw Error(file.string() + " is not a regular file");
  if (static_cast<uint64_t>(status.st_size) > limits::kFileBytes)
    throw Error(fmt::format("{} is over the limit of {} MiB for a file", file.string(),
                            limits::kFileBytes / limits::kMiB));
  const mode_t mode = status.st_mode & S_IXUSR ? 0555 : 0444;
  const OwnedFd sink(
      copy.empty() ? -1 : open(copy.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!copy.empty() && sink.get() < 0) throw StoreError(failure("write", copy));

  Hash hash;
  Content content;
  char block[1 << 16];
  for (ssize_t count = 0; (count = read(source.get(), block, sizeof block)) != 0;) {
    if (count < 0) throw Error(failure("read", file));
    const std::string_view bytes(block, static_cast<size_t>(count));
    hash.add(bytes);
    content.bytes += bytes.size();
    if (!copy.empty() && !write_all(sink.get(), bytes)) throw StoreError(failure("write", copy));
  }
  const timespec times[] = {status.st_mtim, status.st_mtim};
  if (!copy.empty()) futimens(sink.get(), times);
  content.digest = hash.hex();
  return content;
}

class FolderWalk {
 public:
  Content run(const fs::path& folder, const fs::path& copy) {
    visit(folder, copy, 0);
    return {hash_.hex(), bytes_, true};
  }

 private:
  void visit(const fs::path& folder, const fs::path& copy, size_t depth) {
    if (!copy.empty()) fs::create_directory(copy);
    std::vector<fs::directory_entry> entries(fs::directory_iterator(folder), {});
    std::ranges::sort(entries, {},
                      [](const auto& entry) -> auto& { return entry.path().native(); });
    entries_ += entries.size();
    for (const fs::directory_entry& entry : entries) {
      check_limits(folder, depth);
      if (!is_left_out(entry))
        add(entry, copy.empty() ? copy : copy / entry.path().filename(), depth);
    }
    record("end", "", "");
  }

  void add(const fs::directory_entry& entry, const fs::path& copy, size_t depth) {
    const std::string name = entry.path().filename();
    if (entry.is_symlink()) {
      const fs::path destination = fs::read_symlink(entry);
      record("link", name, destination.native());
      if (!copy.empty()) fs::create_symlink(destination, copy);
    } else if (entry.is_directory()) {
      record("folder", name, "");
      visit(entry, copy, depth + 1);
    } else if (entry.is_regular_file()) {
      struct stat status{};
      const Content file = hash_and_copy(entry, copy, status);
      bytes_ += file.bytes;
      record(status.st_mode & S_IXUSR ? "program" : "file", name, file.digest);
    }
  }

  void record(std::string_view kind, std::string_view name, std::string_view value) {
    hash_.add(fmt::format("{1}{0}{2}{0}{3}{0}", '\0', kind, name, value));
  }

  void check_limits(const fs::path& folder, size_t depth) const {
    if (entries_ <= limits::kFolderEntries && bytes_ <= limits::kFolderBytes &&
        depth <= limits::kFolderDepth)
      return;
    throw Error(fmt::format("at {}, the folder passes the limit of {} entries, {} MiB or {} levels",
                            folder.string(), limits::kFolderEntries,
                            limits::kFolderBytes / limits::kMiB, limits::kFolderDepth));
  }

  Hash hash_;
  uint64_t bytes_ = 0;
  size_t entries_ = 0;
};

}  // namespace

Content digest_file(const fs::path& file, const fs::path& copy) {
  struct stat status{};
  return hash_and_copy(file, copy, status);
}

Content digest_folder(const fs::path& folder, const fs::path& copy) {
  return FolderWalk().run(folder, copy);
}

bool is_left_out(const fs::directory_entry& entry) {
  const fs::path name = entry.path().filename();
  if (name == ".git" || name == ".hg" || name == ".svn" || name == ".crs") return true;
  std::error_code ignored;
  return !entry.is_symlink() && entry.is_directory() &&
         fs::exists(entry.path() / ".crs/index.db", ignored);
}

}  // namespace crs::host
