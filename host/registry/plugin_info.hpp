// What a plugin declares, checked and free of pointers into it.
#pragma once

#include <crs/plugin.h>

#include "registry/type_info.hpp"

namespace crs::host {

struct InputInfo {
  std::string type;
  uint32_t mode = CRS_EACH;
  size_t batch = 1;
  bool optional = false;

  bool is_any() const { return type == CRS_ANY_TYPE; }
  const char* mode_name() const;
};

struct StepInfo {
  std::string name;
  std::string description;
  std::vector<InputInfo> consumes;
  std::vector<std::string> produces;
  uint32_t flags = 0;
  unsigned cores = 1;
  unsigned max_cores = 1;
  unsigned memory_mb = 0;  ///< 0 when the step does not say.
  unsigned timeout_seconds = 0;
  bool prepares = false;

  bool has(uint32_t flag) const { return (flags & flag) != 0; }
  bool makes(std::string_view type) const;
  /// The declaration that names `type`, or null.
  const InputInfo* input(std::string_view type) const;
  json::object to_json() const;
};

struct PluginInfo {
  /// From LoadedPlugin::describe. Throws Error, naming the first thing that is wrong.
  PluginInfo(fs::path file, const json::value& description);

  const StepInfo& step(std::string_view step_name) const;
  json::object to_json() const;

  fs::path file;
  std::string digest;
  std::string abi;
  std::string name;
  std::string version;
  std::string role;
  std::string description;
  json::value options;  ///< Their schema, or null.
  std::vector<TypeInfo> types;
  std::vector<StepInfo> steps;
  std::vector<std::string> environment;
};

}  // namespace crs::host
