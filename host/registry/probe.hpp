// Reads plugins' descriptors in child processes, so that one that crashes or hangs harms nothing.
#pragma once

#include "registry/plugin_info.hpp"

namespace crs::host {

struct Probe {
  fs::path file;
  std::optional<PluginInfo> plugin = {};
  std::string problem = {};  ///< Why there is no plugin, as in "it was killed by SIGSEGV".
  bool crashed = false;      ///< Its code crashed or hung, as opposed to being refused.
};

/// One result for each file, in order.
std::vector<Probe> probe_plugins(const std::vector<fs::path>& files);

/// The child's side: `crs worker FILE`.
int describe_plugin_to_parent(const fs::path& file);

}  // namespace crs::host
