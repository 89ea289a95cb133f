// Finds where in a line of commits a bug begins, when some commits cannot be tried.
#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace crs::report {

enum class Tested { crashes, clean, unknown };

/// Positions count back from the newest commit, which is 0.
struct Boundary {
  std::optional<size_t> oldest_crashing;
  std::optional<size_t> newest_clean;  ///< Older than that. None when no commit tried was clean.
};

/// Calls `attempt` at most once for a position, and `most_attempts` times in all.
Boundary bisect(size_t count, size_t most_attempts, const std::function<Tested(size_t)>& attempt);

}  // namespace crs::report
