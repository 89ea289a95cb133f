// Ways to leave a function with an error, from a place that has none yet.
#pragma once

#include "propose/write/edit.hpp"
#include "propose/write/failures.hpp"

namespace crs::propose {

struct Exit {
  Statements statements;
  /// Zero for the function's own way with this trouble; more as it is borrowed or guessed.
  int cost = 0;
};

/// An exit that costs this much tells the caller nothing.
constexpr int kQuietExit = 8;

struct Refusal {
  Trouble trouble = Trouble::invalid;
  std::string message = {};  ///< In lower case, for projects whose errors have one.
  Names tested = {};         ///< The objects in the new condition.
};

/// The best few, the best first. Each releases what the function holds at `place`, where that can
/// be seen.
std::vector<Exit> exits_at(const Fault& fault, const Node& place, const Refusal& refusal);

/// A use of the project's own macro that tests a condition and leaves, if it has one for `place`.
std::optional<Exit> checking_macro(const Fault& fault, const Node& place,
                                   const std::string& failure, const Refusal& refusal);

}  // namespace crs::propose
