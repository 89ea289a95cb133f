// Edits an input so that a comparison comes out equal, just short, just over or wrapped.
//
// Small nudges show which bytes move the comparison, and by how much. The distance that is left is
// then a division, where random edits would need luck.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "verify/verdict.hpp"

namespace crs::verify {

/// A small edit, which can be made any number of times, forwards or backwards.
struct Nudge {
  enum class Kind {
    number,         ///< Adds to the number that has its lowest byte or a digit here.
    length_here,    ///< And adds as many bytes just after it,
    length_at_end,  ///< or at the end of the input.
    repeat,         ///< Adds a copy of the piece that starts here.
  };
  Kind kind;
  size_t at;
  int step;  ///< 1 or -1.
  size_t piece = 1;
};

/// Nudges at each of these offsets.
std::vector<Nudge> nudges_at(const std::string& input, const std::vector<size_t>& offsets);
std::string nudged(const std::string& input, const Nudge& nudge);

/// A nudge that changed the difference between a comparison's operands by `slope`.
struct Lever {
  Nudge nudge;
  int64_t slope;
};

/// Inputs that should bring the difference from `difference` to each of -2 to 2.
Inputs steered(const std::string& input, const Lever& lever, int64_t difference);

/// The input with every other value of one byte, for a test that names characters.
Inputs swept(const std::string& input, size_t at);

/// Inputs in which the numbers at these offsets are extreme, alone and in pairs, so that sums and
/// products of them wrap.
Inputs wrapped(const std::string& input, const std::vector<size_t>& offsets);

}  // namespace crs::verify
