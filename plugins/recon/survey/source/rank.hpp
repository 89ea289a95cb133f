#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace crs::recon {

/// Puts the items with the largest keys first, and keeps the order of equals.
template <class T, class Key>
void rank_by(std::vector<T>& items, Key key) {
  std::vector<std::pair<decltype(key(items[0])), size_t>> order;
  for (size_t i = 0; i < items.size(); ++i) order.emplace_back(key(items[i]), items.size() - i);
  std::sort(order.rbegin(), order.rend());
  std::vector<T> ranked;
  for (const auto& entry : order) ranked.push_back(std::move(items[items.size() - entry.second]));
  items = std::move(ranked);
}

template <class T>
void keep_first(std::vector<T>& items, size_t count) {
  if (items.size() > count) items.erase(items.begin() + count, items.end());
}

}  // namespace crs::recon
