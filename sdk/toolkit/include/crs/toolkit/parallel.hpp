#pragma once

#include <cstddef>
#include <functional>

namespace crs {

/// Calls `work` with each index below `count`, on up to `threads` threads. The first exception
/// keeps further calls from starting and is rethrown.
void parallel_for(size_t count, unsigned threads, const std::function<void(size_t)>& work);

}  // namespace crs
