// What the triage agents share.
#pragma once

#include <crs/toolkit/agent_tools.hpp>
#include <crs/toolkit/triage.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace crs {

/// A step that reads the source and the draft, and gives opinions.
Step opinion_step(const std::vector<std::string>& agents, Step step);

/// The draft's true positives that are `wanted`, up to the option `examine`. The others that are
/// wanted are recorded as not examined.
std::vector<Bug> bugs_to_examine(const Task& task, const std::string& agent,
                                 const std::function<bool(const Bug&)>& wanted);

/// Emits `opinion` as the member `kind` of a triage-opinion/1.
void give_opinion(const Task& task, const Bug& bug, const char* kind, json::value opinion);

/// A report whose citations match the source, if the model gives one.
void assess_impact(const Task& task, const AgentSource& source, const Bug& bug);

}  // namespace crs
