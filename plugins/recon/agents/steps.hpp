// The recon steps that need a model. What they find is replayed and judged like anything else.
#pragma once

#include <crs/plugin.hpp>
#include <string>
#include <string_view>

namespace crs {

Step threats_agent_step();
Step review_step();
Step harness_agent_step();
Step find_step();

/// The plugin's schema of options, with those of these steps added.
std::string with_recon_agent_options(std::string_view schema);

}  // namespace crs
