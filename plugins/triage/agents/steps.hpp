// The triage steps that need a model. Each gives opinions on the draft; none overrules a replay.
#pragma once

#include <crs/plugin.hpp>
#include <string>
#include <string_view>

namespace crs {

Step grade_step();
Step duplicates_step();
Step vote_step();
Step impact_step();

/// The plugin's schema of options, with those of these steps added.
std::string with_triage_agent_options(std::string_view schema);

}  // namespace crs
