// What a store remembers of its last run, for the commands that look at results.
#pragma once

#include "registry/type_info.hpp"
#include "store/store.hpp"

namespace crs::host {

/// The names of the store's notes.
namespace notes {
inline constexpr const char* kRun = "run";          ///< Its settings and the state of its steps.
inline constexpr const char* kTypes = "types";      ///< So that results open without their plugins.
inline constexpr const char* kTargets = "targets";  ///< TargetResults.
inline constexpr const char* kInherited = "inherited";
}  // namespace notes

struct TargetResults {
  std::string name;
  std::string origin;
  std::string folder;  ///< Below the results folder; empty for a run of one target.
  RowsByType given;
  RowsByType live;
  std::vector<Row> tasks;
};

struct LastRun {
  static LastRun load(Store& store);
  void save_targets(Store& store) const;

  json::value run;
  Types types;
  std::vector<TargetResults> targets;
};

}  // namespace crs::host
