// An artifact as the store, the engine and the workers pass it around.
#pragma once

#include <crs/toolkit/json.hpp>
#include <optional>

namespace crs::host {

/// The number of an artifact, a context or a task in one store. 0 is none.
using Row = int64_t;

struct Content {
  std::string digest;
  uint64_t bytes = 0;
  bool is_folder = false;
  /// A small file's bytes, which live in the index. Other content is among the blobs.
  std::optional<std::string> data = {};
};

struct StoredArtifact {
  std::string id;
  std::string target;
  std::string type;
  Pairs labels;
  Pairs references;
  Content content;
};

/// Computes the id. Throws Error when labels and references are too large.
StoredArtifact make_artifact(std::string target, std::string type, Content content,
                             const Pairs& labels, const Pairs& references = {});

/// Everything but the content's bytes.
json::object to_json(const StoredArtifact& artifact);
/// Throws Error when the id or the digest is malformed, since they become paths.
StoredArtifact artifact_from(const json::value& description);

json::object to_json(const Pairs& pairs);
Pairs pairs_from(const json::value& object);

}  // namespace crs::host
