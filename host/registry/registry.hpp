// The plugins that this program can find, and the types that they register.
#pragma once

#include "registry/probe.hpp"

namespace crs::host {

class Registry {
 public:
  /// Looks in `folders`, then CRS_PLUGIN_PATH, then the installation; of two plugins with one
  /// name, the first counts. A path may also be one plugin's file.
  explicit Registry(const std::vector<std::string>& folders);

  const std::vector<PluginInfo>& plugins() const { return plugins_; }
  /// Files that were found but cannot be used.
  const std::vector<Probe>& refused() const { return refused_; }
  const Types& types() const { return types_; }

  /// By name or by file. Null for a plugin that crashed while loading, which fails its part of a
  /// run and no more. Throws Error for one that is unknown or was refused.
  const PluginInfo* find(const std::string& name) const;

  /// Throws Error when two plugins registered this type differently.
  void check_agreement(const std::string& type) const;
  const std::map<std::string, std::string>& disagreements() const { return disagreements_; }

 private:
  void add_types(const PluginInfo& plugin);

  std::vector<PluginInfo> plugins_;
  std::vector<Probe> refused_;
  Types types_;
  std::map<std::string, std::string> disagreements_;
};

/// Whether a plugin was named by its file.
bool names_a_file(std::string_view name);
/// "FILE: problem", with the next step.
std::string refusal_text(const Probe& probe);

}  // namespace crs::host
