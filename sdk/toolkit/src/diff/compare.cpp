// Myers's shortest edit script, on lines.
#include <crs/toolkit/diff.hpp>
#include <span>

#include "diff/lines.hpp"

namespace crs {
namespace {

using LineSpan = std::span<const std::string_view>;

/// Memory grows with the square of this. Beyond it, all that differs is one change.
constexpr int kMaxEdits = 2000;

/// For a number of edits, how far each diagonal (old line minus new line) gets in the old text.
class Front {
 public:
  explicit Front(int edits) : edits_(edits), reach_(2 * static_cast<size_t>(edits) + 1) {}

  int& operator[](int diagonal) { return reach_[diagonal + edits_]; }

  /// Whether the best next step onto a diagonal adds a line rather than removing one.
  bool adds(int diagonal) {
    if (diagonal > edits_) return false;
    return diagonal < -edits_ || (*this)[diagonal - 1] < (*this)[diagonal + 1];
  }

 private:
  int edits_;
  std::vector<int> reach_;
};

/// The fronts before the one that reaches the end of both texts; nothing when there are too many.
std::optional<std::vector<Front>> search(LineSpan a, LineSpan b) {
  std::vector<Front> fronts;
  for (int edits = 0; edits <= kMaxEdits; ++edits) {
    Front front(edits);
    for (int diagonal = -edits; diagonal <= edits; diagonal += 2) {
      int x = 0;
      if (edits > 0) {
        Front& last = fronts.back();
        x = last.adds(diagonal) ? last[diagonal + 1] : last[diagonal - 1] + 1;
      }
      while (x < std::ssize(a) && x - diagonal < std::ssize(b) && a[x] == b[x - diagonal]) ++x;
      if (x >= std::ssize(a) && x - diagonal >= std::ssize(b)) return fronts;
      front[diagonal] = x;
    }
    fronts.push_back(std::move(front));
  }
  return std::nullopt;
}

/// Counted from 0.
std::vector<LineChange> edit_script(LineSpan a, LineSpan b) {
  const int old_size = static_cast<int>(a.size());
  const int new_size = static_cast<int>(b.size());
  std::optional<std::vector<Front>> fronts = search(a, b);
  if (!fronts) return {{0, old_size, 0, new_size}};

  std::vector<LineChange> changes;
  int diagonal = old_size - new_size;
  for (auto front = fronts->rbegin(); front != fronts->rend(); ++front) {
    const bool adds = front->adds(diagonal);
    diagonal += adds ? 1 : -1;
    LineChange step{(*front)[diagonal], !adds, (*front)[diagonal] - diagonal, adds};
    if (!changes.empty() && changes.back().old_first == step.old_first + step.old_count) {
      step.old_count += changes.back().old_count;
      step.new_count += changes.back().new_count;
      changes.pop_back();
    }
    changes.push_back(step);
  }
  std::reverse(changes.begin(), changes.end());
  return changes;
}

}  // namespace

std::vector<LineChange> changed_lines(std::string_view before, std::string_view after) {
  const std::vector<std::string_view> old_lines = whole_lines(before);
  const std::vector<std::string_view> new_lines = whole_lines(after);
  LineSpan a = old_lines;
  LineSpan b = new_lines;
  const long same_start = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
  a = a.subspan(same_start);
  b = b.subspan(same_start);
  const long same_end =
      std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
  std::vector<LineChange> changes =
      edit_script(a.first(a.size() - same_end), b.first(b.size() - same_end));
  for (LineChange& change : changes) {
    change.old_first += static_cast<int>(same_start) + 1;
    change.new_first += static_cast<int>(same_start) + 1;
  }
  return changes;
}

int old_line(const std::vector<LineChange>& changes, int new_line) {
  int shift = 0;
  for (const LineChange& change : changes) {
    if (new_line < change.new_first) break;
    if (new_line < change.new_first + change.new_count) return change.old_first;
    shift += change.old_count - change.new_count;
  }
  return new_line + shift;
}

}  // namespace crs
