// The patch steps that need a model. The step `verify` judges their diffs like anyone's.
#pragma once

#include <crs/plugin.hpp>
#include <string>
#include <string_view>

namespace crs {

Step fix_step();
Step fix_unproven_step();
Step reattack_step();
Step patch_review_step();

/// The plugin's schema of options, with those of these steps added.
std::string with_patch_agent_options(std::string_view schema);

}  // namespace crs
