#pragma once

#include <crs/plugin.h>

#include <mutex>

#include "store/artifact.hpp"

namespace crs::host {

/// The crs_artifact_t that a plugin borrows, with everything that it points to.
struct HeldArtifact : crs_artifact_t {
  explicit HeldArtifact(StoredArtifact artifact)
      : crs_artifact_t{},
        stored(std::move(artifact)),
        label_list(detail::list_of(stored.labels)),
        reference_list(detail::list_of(stored.references)) {
    size = sizeof(crs_artifact_t);
    is_folder = stored.content.is_folder;
    id = stored.id.c_str();
    type = stored.type.c_str();
    digest = stored.content.digest.c_str();
    bytes = stored.content.bytes;
    labels = label_list.get();
    references = reference_list.get();
  }

  StoredArtifact stored;
  detail::List<crs_pair_t> label_list;
  detail::List<crs_pair_t> reference_list;

  // Fetched when first asked for.
  mutable std::mutex mutex;
  mutable std::optional<std::string> fetched;
  mutable std::string path;
};

}  // namespace crs::host
