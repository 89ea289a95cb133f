#include "search/schedule.hpp"

#include <algorithm>

namespace crs {

std::optional<size_t> Schedule::next() const {
  std::optional<size_t> best;
  for (size_t index = 0; index < entries_.size(); ++index) {
    if (entries_[index].is_dropped) continue;
    if (entries_[index].turns == 0) return index;
    if (!best || entries_[index].clock < entries_[*best].clock) best = index;
  }
  return best;
}

void Schedule::record(size_t harness, double seconds, double gain) {
  Entry& entry = entries_[harness];
  const double rate = gain / std::max(seconds, 0.1);
  // A first turn finds all that is easy, which says little about the next.
  entry.rate = entry.turns++ < 2 ? rate : 0.7 * rate + 0.3 * entry.rate;
  double best = entry.rate;
  for (const Entry& other : entries_)
    if (other.turns >= 2 && !other.is_dropped) best = std::max(best, other.rate);
  entry.clock += seconds / (0.1 + (best > 0 ? 0.9 * entry.rate / best : 0));
}

}  // namespace crs
