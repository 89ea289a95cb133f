#include "history/bisection.hpp"

#include <algorithm>
#include <set>

namespace crs::report {
namespace {

/// The position in [first, end) that is nearest to `wanted` and has not been tried. Commits that
/// do not build come in runs, so the steps away from it double before the gaps are filled.
std::optional<size_t> untried_near(size_t wanted, size_t first, size_t end,
                                   const std::set<size_t>& tried) {
  for (const bool doubles : {true, false})
    for (size_t away = 0; away < end - first; away = doubles && away ? 2 * away : away + 1)
      for (const size_t position : {wanted - away, wanted + away})
        if (first <= position && position < end && !tried.contains(position)) return position;
  return std::nullopt;
}

}  // namespace

Boundary bisect(size_t count, size_t most_attempts, const std::function<Tested(size_t)>& attempt) {
  Boundary boundary;
  std::set<size_t> tried;
  while (tried.size() < most_attempts) {
    const size_t first = boundary.oldest_crashing ? *boundary.oldest_crashing + 1 : 0;
    const size_t end = boundary.newest_clean.value_or(count);
    if (first >= end) break;
    // Recent commits are the likeliest to build, so the search goes back in growing steps.
    const size_t wanted = boundary.newest_clean ? (first + end) / 2 : std::min(3 * first, end - 1);
    const std::optional<size_t> position = untried_near(wanted, first, end, tried);
    if (!position) break;
    tried.insert(*position);
    const Tested outcome = attempt(*position);
    if (outcome == Tested::crashes) boundary.oldest_crashing = position;
    if (outcome == Tested::clean) boundary.newest_clean = position;
  }
  return boundary;
}

}  // namespace crs::report
