// Decides which harness a core fuzzes next.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace crs {

/// Every harness gets a turn. After that, one that gains the most gets up to ten times the time
/// of one that gains nothing.
class Schedule {
 public:
  explicit Schedule(size_t harnesses) : entries_(harnesses) {}

  /// Nothing once all have been dropped.
  std::optional<size_t> next() const;
  /// `gain` is what the turn found that was new, such as edges.
  void record(size_t harness, double seconds, double gain);
  void drop(size_t harness) { entries_[harness].is_dropped = true; }

 private:
  struct Entry {
    double rate = 0;   ///< Of gain, with recent turns counting the most.
    double clock = 0;  ///< Its time so far, which runs slower while it gains.
    unsigned turns = 0;
    bool is_dropped = false;
  };

  std::vector<Entry> entries_;
};

}  // namespace crs
