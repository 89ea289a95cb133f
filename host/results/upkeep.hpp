// Work on a whole store: starting one from another, and reclaiming space.
#pragma once

#include "store/store.hpp"

namespace crs::host {

/// Gives the new results folder `to` all that `from` has stored, and the note `inherited`. Blobs
/// are shared by hard links where the file system allows. A copy that is cut short leaves no store.
void copy_store(Store& from, const fs::path& to, const json::value& inherited);

/// Deletes what the last run did not use, and with `caches` the plugins' caches too. Returns the
/// number of bytes freed.
uint64_t reclaim_space(Store& store, bool caches);

}  // namespace crs::host
