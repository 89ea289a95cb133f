// Variations of inputs. The same seed gives the same inputs on every machine.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "ladder/watcher.hpp"

namespace crs {

/// At most `count` of them, evenly spaced.
Inputs spread(const Inputs& inputs, size_t count);
/// Shortest first, without repeats.
void sort_by_size(Inputs& inputs);

/// What lies just beside an input: a byte a little higher or lower, the end cut off, a few bytes
/// taken out. The last valid input before an overflow is among those of the first invalid one.
Inputs neighbours(const std::string& input, size_t count);

/// Ways to mend a malformed input without taking from its content: a size or count a little off,
/// bytes left over at the end, or one of `delimiters` replaced by another character.
Inputs corrections(const std::string& input, const std::string& delimiters, size_t count);

class Mutator {
 public:
  explicit Mutator(unsigned seed) : dice_(seed) {}

  /// Each is a parent after one to three random edits, which may take pieces from `donors`.
  Inputs mutants(const Inputs& parents, const Inputs& donors, size_t count);
  /// Random bytes and random text, which no format should accept.
  Inputs garbage(size_t count);

 private:
  size_t below(size_t limit) { return limit ? dice_() % limit : 0; }
  void edit(std::string& input, const std::string& donor);

  std::mt19937_64 dice_;
};

}  // namespace crs
