// The focus areas, as agents are given them.
#pragma once

#include <crs/toolkit/agent_tools.hpp>
#include <string>
#include <vector>

namespace crs {

struct AgentArea {
  std::string name;
  std::string text;  ///< Why it matters, and its entry points, files and functions. Fenced.
  std::vector<std::string> entry_points;
};

/// The areas of the step's focus/1, the heaviest first.
std::vector<AgentArea> agent_areas(const Task& task);

/// For a target with no focus areas, such as one in another language: an area for each top folder.
std::vector<AgentArea> folder_areas(const AgentSource& source);

}  // namespace crs
