#pragma once

#include <crs/plugin.hpp>

namespace crs::triage {

Step extract_step();
Step replay_step();
Step group_step();
Step conclude_step();

}  // namespace crs::triage
