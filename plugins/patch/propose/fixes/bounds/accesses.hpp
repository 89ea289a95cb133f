// Reads and writes through pointers and arrays, as ranges.
#pragma once

#include "propose/logic/claim.hpp"

namespace crs::propose {

/// `length` units from `offset` units past `base`.
struct Access {
  const Node* node = nullptr;  ///< Where the sums have these values.
  Atom base;
  Sum offset;
  Sum length;
  long long unit = 1;  ///< In bytes.
  bool writes = false;
};

/// A pointer as a base and an offset, with no length.
std::optional<Access> pointed_at(const Node& pointer);

/// Those of a step itself, and of the C library's functions that it calls.
std::vector<Access> accesses_in(const Node& step);

/// Each pointer among a call's arguments that a number follows, taken as a buffer and its length.
std::vector<Access> ranges_handed_to(const Node& call);

/// The same range from the pointer that the base was made from.
std::optional<Access> from_definition(const Program& program, const Access& access);
/// The same range as the caller would write it.
std::optional<Access> from_call(const Program& program, const Access& access, const Node& call);
/// All that the loop around it will touch, at that loop.
std::optional<Access> over_loop(const Program& program, const Access& access);
/// All that the statements next to it will touch from the same base, at the first of them.
std::optional<Access> with_neighbours(const Program& program, const Access& access);

/// By how much a write moves its object: `p++`, `p += n` and `p = p + n`.
std::optional<Sum> advance_of(const Write& write);

/// The C library's name for a call, whichever form of it the headers chose.
std::string library_name(const Node& call);

}  // namespace crs::propose
