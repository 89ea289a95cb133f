// Hashes files and folders, and copies them in the same pass, so that a copy always matches its
// digest. Links are never followed. Both throw Error past the size limits.
#pragma once

#include <crs/toolkit/files.hpp>

#include "store/artifact.hpp"

namespace crs::host {

/// Writes a read-only copy, unless `copy` is empty.
Content digest_file(const fs::path& file, const fs::path& copy = {});

/// Covers names, bytes, links and executable bits. A copy also keeps the files' times.
Content digest_folder(const fs::path& folder, const fs::path& copy = {});

/// Version control data and results folders, which are no part of any snapshot.
bool is_left_out(const fs::directory_entry& entry);

}  // namespace crs::host
