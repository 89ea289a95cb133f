// What `crs run` works out from its arguments before anything is written.
#pragma once

#include "cli/assembly.hpp"
#include "engine/engine.hpp"
#include "results/last_run.hpp"

namespace crs::host {

/// With their names, origins and folders. Throws Error for one that is no folder.
std::vector<TargetResults> targets_from(const Arguments& arguments);

fs::path results_folder_from(const Arguments& arguments, const std::vector<TargetResults>& targets);

/// The settings and inputs that --from hands on, or null without it.
json::value inheritance(const Arguments& arguments, const fs::path& results);

/// Throws Error when the sandbox or the cluster that they call for does not work.
EngineSettings engine_settings_from(const Arguments& arguments, const Pipeline& pipeline,
                                    const json::value& inherited);

ModelSettings model_settings_from(const Arguments& arguments);

}  // namespace crs::host
