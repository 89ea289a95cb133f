// Loads a plugin and reads its descriptor. This runs plugin code, so the coordinator never calls
// it.
#pragma once

#include <crs/plugin.h>

#include <algorithm>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/json.hpp>
#include <cstring>

namespace crs::host {

/// A plugin's struct as this host knows it: members that the plugin's version lacks are zero.
template <class T>
T widened(const T& theirs) {
  T ours{};
  std::memcpy(&ours, &theirs, std::min<size_t>(theirs.size, sizeof ours));
  return ours;
}

/// For a script, the plugin that loads it: bridges/ENDING.so beside the bundled plugins. It finds
/// the script's path in the variable CRS_SCRIPT.
std::optional<fs::path> bridge_for(const fs::path& file);

class LoadedPlugin {
 public:
  /// The library is never unloaded. Throws Error when the file is no plugin of this ABI.
  explicit LoadedPlugin(const fs::path& file);

  /// The descriptor as JSON, for PluginInfo. Throws Error for a struct that is too small.
  json::object describe() const;

  /// The plugin's own descriptor of a step. Throws Error when there is none.
  const crs_step_t& step(std::string_view name) const;

 private:
  crs_plugin_t plugin_{};
};

}  // namespace crs::host
