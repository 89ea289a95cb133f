#pragma once

#include <crs/task.hpp>
#include <string>

namespace crs {

/// common.md and then AGENT.md, each from the folder of the option `prompts` if it is there.
std::string system_prompt(const Task& task, const std::string& agent);

}  // namespace crs
