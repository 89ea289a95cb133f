#pragma once

#include <string>
#include <vector>

namespace crs::host {

/// The scrubbed environment of a process that loads a plugin, with the variables that the plugin
/// asks for, as NAME=VALUE.
std::vector<std::string> worker_environment(const std::vector<std::string>& asked_for = {});

/// Keeps other processes of this user, plugins among them, from reading this one's memory and
/// environment, where a model's key may be.
void hide_own_memory();

}  // namespace crs::host
