#pragma once

#include <crs/plugin.hpp>

namespace crs {

/// build and focus -> a search-shard for each core.
Step plan_step();
/// A search-shard -> povs as they are found, then its corpus and log.
Step search_step();
/// The corpora and logs -> coverage.
Step coverage_step();

}  // namespace crs
