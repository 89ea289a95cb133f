// Sites, ingredients and edits all have a cost: the lower, the likelier to be part of the fix.
// One unit is about a factor of two or three.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace crs::repair {

/// Sorts by `cost_of`, with ties in their present order, and keeps the first `count`.
template <class T, class Cost>
void keep_cheapest(std::vector<T>& items, size_t count, Cost cost_of) {
  std::vector<std::pair<double, size_t>> order;
  for (size_t i = 0; i < items.size(); ++i) order.emplace_back(cost_of(items[i]), i);
  std::sort(order.begin(), order.end());
  std::vector<T> kept;
  for (size_t i = 0; i < std::min(count, order.size()); ++i)
    kept.push_back(std::move(items[order[i].second]));
  items = std::move(kept);
}

template <class T>
void keep_cheapest(std::vector<T>& items, size_t count) {
  keep_cheapest(items, count, [](const T& item) { return item.cost; });
}

}  // namespace crs::repair
