// Turns the user's files into artifacts.
#pragma once

#include "registry/type_info.hpp"
#include "store/store.hpp"

namespace crs::host {

/// A snapshot of a target's folder.
Row import_target(Store& store, const std::string& target, const fs::path& folder);

/// A file, or a folder as the type's descriptor says. Throws Error for content that the type's
/// schema refuses. A file in a folder that cannot be read is kept, with the label `error`.
std::vector<Row> import_input(Store& store, const std::string& target, const TypeInfo& type,
                              const fs::path& path);

/// The files of a folder that the descriptor's `also` makes artifacts of other types too.
std::vector<std::pair<std::string, Row>> import_companions(Store& store, const std::string& target,
                                                           const Types& types,
                                                           const std::string& type,
                                                           const fs::path& folder);

}  // namespace crs::host
