// The visible files of a results folder. Only files that this program wrote, and that are still
// as it wrote them, are ever replaced or removed.
#pragma once

#include "registry/type_info.hpp"
#include "store/store.hpp"

namespace crs::host {

class ResultFiles {
 public:
  explicit ResultFiles(Store& store);

  /// Whether there is a file at `path` that the user made or changed.
  bool is_users(const std::string& path) const;

  /// Wants the artifact at its type's path below `folder`. A higher `rank` wins a contested path.
  void want(const std::string& folder, const TypeInfo& type, Row row, uint32_t rank);
  void want_text(const std::string& path, std::string_view text);
  /// The wanted files directly in `folder`.
  std::vector<std::string> wanted_in(const std::string& folder) const;

  /// Makes the folder hold what is wanted. Returns a warning for each file that was in the way.
  std::vector<std::string> write();
  /// Adds what is wanted, and leaves the rest as it is.
  void write_more();

 private:
  struct Wanted {
    Row artifact = 0;
    uint32_t rank = 0;
    std::string digest;
    fs::path source;  ///< Empty when `data` is the content.
    std::string data;
  };

  /// A write that was cut short leaves either digest.
  struct Written {
    std::string digest;
    std::string next;
  };

  void want_file(const std::string& path, Wanted file);
  /// Empty when nothing is there; matches no digest for a link or a folder.
  std::string digest_at(const std::string& path) const;
  bool is_ours(const std::string& path, const std::string& digest) const;
  void remove_stale();
  /// `found` has the digest of what is at each path now.
  void place_all(const std::map<std::string, std::string>& found);
  void place(const std::string& path, const Wanted& file) const;

  Store& store_;
  std::map<std::string, Written> written_;
  std::map<std::string, Wanted> wanted_;
};

/// A path template with its {labels} filled in. Empty when a label is missing, or would lead out
/// of the results folder.
std::string fill_path(const std::string& pattern, const StoredArtifact& artifact);

}  // namespace crs::host
