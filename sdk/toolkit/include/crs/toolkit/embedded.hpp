// Files that are compiled into the toolkit.
#pragma once

#include <crs/plugin.hpp>
#include <map>
#include <string_view>
#include <vector>

namespace crs {

/// The files of artifact-types/, by name.
const std::map<std::string_view, std::string_view>& artifact_type_files();

/// The sources and scripts that the toolkit builds or runs in the sandbox, by name.
const std::map<std::string_view, std::string_view>& runtime_files();

/// Standard types by name, as in "pov", for a bundled plugin to register. Other plugins only name
/// their ids, and so stay compatible when a release adds to a descriptor.
std::vector<Type> standard_types(const std::vector<std::string>& names);

}  // namespace crs
