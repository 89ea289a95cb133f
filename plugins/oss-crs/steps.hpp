#pragma once

#include <crs/plugin.hpp>

namespace crs::oss {

/// Takes seeds, candidates, patches and the diff once, since the search waits for them.
Step fetch_step();
/// Takes povs as they arrive.
Step watch_step();
/// Picks the verified patches, once all have their verdicts.
Step choose_step();
/// A passing patch-result/1 for each patch of this run's own that is verified and not yet applied.
std::vector<Artifact> results_to_submit(const Task& task);
/// Tries verified patches on OSS-CRS's own builds.
Step confirm_step();
/// Submits povs and patches at once, since the campaign may end before the run does.
Step share_step();
/// Submits everything else that has a channel.
Step submit_step();

}  // namespace crs::oss
