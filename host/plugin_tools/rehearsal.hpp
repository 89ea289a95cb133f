// Tries a plugin's steps in a real worker, on made-up inputs.
#pragma once

#include "plugin_tools/check_result.hpp"
#include "registry/plugin_info.hpp"

namespace crs::host {

/// Starts a task of the step, stops the run, and judges what the step does then.
CheckResult rehearse_stop(const PluginInfo& plugin, const StepInfo& step, const Types& types);

}  // namespace crs::host
