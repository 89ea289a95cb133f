#pragma once

#include <crs/plugin.hpp>

namespace crs::oss {

/// Takes seeds, candidates, patches and the diff once, since the search waits for them.
Step fetch_step();
/// Takes povs as they arrive.
Step watch_step();
/// Tries verified patches on OSS-CRS's own builds.
Step confirm_step();
/// Submits povs and patches at once, since the campaign may end before the run does.
Step share_step();
/// Submits everything else that has a channel.
Step submit_step();

}  // namespace crs::oss
