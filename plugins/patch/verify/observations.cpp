#include "verify/observations.hpp"

#include <algorithm>

namespace crs::verify {
namespace {

bool is_within(const std::vector<LineRange>& ranges, const Place& place) {
  return std::ranges::any_of(ranges, [&](const LineRange& range) {
    return range.file == place.file && range.first <= place.line && place.line <= range.last;
  });
}

}  // namespace

bool Run::differs_from(const Run& other) const {
  if (end != other.end || is_rejected != other.is_rejected) return true;
  return !is_rejected &&
         (result != other.result || contents != other.contents || members != other.members);
}

bool Run::lacks_data_of(const Run& other) const {
  for (size_t word = 0; word < data.size(); ++word)
    if (other.data[word] & ~data[word]) return true;
  return false;
}

int Run::count_of(Id line) const {
  const auto found = std::ranges::lower_bound(lines, line, {}, &std::pair<Id, uint8_t>::first);
  return found != lines.end() && found->first == line ? found->second : 0;
}

const Comparison* Run::comparison_at(int32_t site) const {
  const auto found = std::ranges::find(comparisons, site, &Comparison::site);
  return found == comparisons.end() ? nullptr : &*found;
}

/// A patch to declarations alone has no lines that run. The function that crashed stands for it.
bool Study::runs_only_refusals(const Run& after) const {
  return runs_change(after) && std::ranges::all_of(after.lines, [&](const auto& ran) {
           const Line& line = catalog.lines[ran.first];
           return !line.is_changed || line.is_idle || line.is_refusal;
         });
}

bool Study::runs_change(const Run& after) const {
  bool has_lines = false;
  for (const Spot& spot : spots) {
    has_lines = has_lines || !spot.lines.empty();
    if (std::ranges::any_of(spot.lines, [&](Id line) { return after.count_of(line) > 0; }))
      return true;
  }
  return !has_lines && !after.lines.empty();
}

bool ChangeFacts::changes_function_of(const Frame& frame) const {
  return is_within(functions, {frame.file, frame.line});
}

bool ChangeFacts::replaces(const Place& place) const { return is_within(old_lines, place); }

}  // namespace crs::verify
