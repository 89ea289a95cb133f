// A stable sort. libstdc++ 12's own does not compile under clang 19 with warnings as errors.
#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

namespace crs::propose {

/// The lowest key first. Items with equal keys keep their order.
template <class Item, class Key>
void order_by(std::vector<Item>& items, Key key) {
  std::multimap<std::decay_t<std::invoke_result_t<Key, const Item&>>, Item> ordered;
  for (Item& item : items) {
    auto own = std::invoke(key, std::as_const(item));
    ordered.emplace(std::move(own), std::move(item));
  }
  items.clear();
  for (auto& [own, item] : ordered) items.push_back(std::move(item));
}

}  // namespace crs::propose
