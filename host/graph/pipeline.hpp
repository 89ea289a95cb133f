// A pipeline file. docs/pipelines.md gives its fields.
#pragma once

#include <crs/toolkit/json.hpp>

namespace crs::host {

/// The type of the snapshot that the host makes of each target.
inline constexpr const char* kTargetType = "target/1";

struct Pipeline {
  std::string name;
  std::string description;
  std::vector<std::string> plugins;
  std::vector<std::string> given;    ///< Types that these plugins' steps are not to produce.
  std::vector<std::string> without;  ///< Types that no step is to produce.
  std::vector<std::vector<std::string>> needs;  ///< Of each list, one type must be supplied.
  json::object options;                         ///< By plugin.
  double time = 60;
  unsigned rounds = 1;
};

/// A bundled pipeline by its name, or a file. An empty name means the default. Throws Error.
Pipeline load_pipeline(const std::string& name_or_file);

std::vector<Pipeline> bundled_pipelines();

/// Whether a pipeline was named by its file.
bool names_a_pipeline_file(std::string_view name);

}  // namespace crs::host
