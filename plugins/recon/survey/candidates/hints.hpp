// The lines of the static candidates found so far. They go through the cache, not an artifact, so
// that the search can start at once and take them up as they come.
#pragma once

#include <crs/toolkit/fuzz.hpp>
#include <vector>

namespace crs::recon {

void publish_hints(const Task& task, const std::vector<LineRange>& lines);

/// Empty until the analyzer has reported. Only advice: they may be an earlier run's.
std::vector<LineRange> candidate_hints(const Task& task);

}  // namespace crs::recon
