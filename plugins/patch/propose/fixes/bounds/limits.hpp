// Finds the program's own words for where an object ends.
#pragma once

#include "propose/fault/fault.hpp"
#include "propose/fixes/bounds/accesses.hpp"

namespace crs::propose {

struct Limit {
  Sum room;  ///< The units from an access's base to the end of its object.
  int cost = 0;
  bool is_declared = false;  ///< It is the length of an array, and not just seen to be right.
};

/// The best few. An expression counts when it equals the room that the sanitizer knows of, run
/// after run.
std::vector<Limit> limits_of(const Fault& fault, const Access& access);

/// The units from the start of the object to the base.
std::optional<Sum> lead_of(const Fault& fault, const Access& access);

/// The units that were left after the access, at one visit. Negative for an overflow.
std::optional<Number> slack_at(const Visit& visit, const Access& access);
/// Whether the access started before its object.
bool underflows_at(const Visit& visit, const Access& access);

}  // namespace crs::propose
