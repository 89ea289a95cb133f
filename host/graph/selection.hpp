// Which plugins take part in a run, and with which options.
#pragma once

#include "graph/pipeline.hpp"
#include "registry/registry.hpp"

namespace crs::host {

/// The user's changes to a pipeline, as typed.
struct Choices {
  std::vector<std::string> use;   ///< ROLE=PLUGIN
  std::vector<std::string> with;  ///< PLUGIN
  std::vector<std::string> set;   ///< PLUGIN.OPTION=VALUE
  /// As `set`, but from an earlier run, whose plugins may since have been replaced.
  std::vector<std::string> inherited_set;
};

struct SelectedPlugin {
  const PluginInfo* info = nullptr;
  bool added = false;  ///< By --with.
  json::object options = {};
  /// The types of its job that it makes. The pipeline's own steps that make one are left out.
  std::vector<std::string> takes_over = {};
};

struct Selection {
  std::vector<SelectedPlugin> plugins;
  /// Plugins that were asked for, but crashed while loading.
  std::vector<std::string> lost;
};

/// Throws Error for an unknown name or option, or two plugins in one role.
Selection select_plugins(const Registry& registry, const Pipeline& pipeline,
                         const Choices& choices);

/// Splits "NAME=VALUE". Throws Error, showing the flag's `form`.
std::pair<std::string, std::string> split_assignment(const std::string& text,
                                                     std::string_view form);

}  // namespace crs::host
