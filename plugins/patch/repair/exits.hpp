// The ways in which a function gives up, for a new check to use.
#pragma once

#include <string>
#include <vector>

#include "repair/sites.hpp"

namespace crs::repair {

struct Exit {
  /// Any clean-up, then the jump.
  std::vector<std::string> statements;
  double cost = 0;
};

/// The likeliest first.
std::vector<Exit> exits_at(const Site& site);

/// Whether a branch has no else, and its body ends in a jump.
bool is_guard(const Node& statement);

}  // namespace crs::repair
