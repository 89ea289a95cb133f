// What a worker sets up once and all its tasks share.
#pragma once

#include "registry/loader.hpp"
#include "registry/plugin_info.hpp"
#include "worker/message.hpp"

namespace crs::host {

struct WorkbenchSettings {
  fs::path plugin_file;
  std::string plugin_digest;  ///< Empty accepts whatever the file now holds.
  json::object options;
  json::array types;  ///< Those that the plugin's steps produce.
  fs::path store;
  fs::path scratch;  ///< Where tasks' folders go. Empty means the machine's temporary folder.
  bool isolated = true;
  std::vector<std::string> mounts;

  Message to_message() const;
  static WorkbenchSettings from(const Message& message);
};

struct Workbench {
  /// Loads the plugin. Throws Error.
  explicit Workbench(WorkbenchSettings its_settings);

  WorkbenchSettings settings;
  LoadedPlugin library;
  PluginInfo plugin;
  Types types;
  Blobs blobs;
};

}  // namespace crs::host
