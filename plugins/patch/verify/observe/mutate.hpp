// Variations of inputs. The same seed gives the same inputs on every machine.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "verify/verdict.hpp"

namespace crs::verify {

/// No variation is longer than this.
constexpr size_t kLargestInput = size_t{1} << 20;

/// At most `count` of them, evenly spaced.
template <class Item>
std::vector<Item> spread(const std::vector<Item>& items, size_t count) {
  if (items.size() <= count) return items;
  std::vector<Item> chosen;
  for (size_t index = 0; index < count; ++index)
    chosen.push_back(items[index * items.size() / count]);
  return chosen;
}

/// Shortest first, without repeats.
void sort_by_size(Inputs& inputs);

/// A piece of text, that many times over.
std::string repeated(std::string_view piece, size_t count);

/// The input with one of its halves, quarters and so on taken out.
Inputs shortenings(const std::string& input, size_t count);

class Mutator {
 public:
  explicit Mutator(unsigned seed) : dice_(seed) {}

  size_t below(size_t limit) { return limit ? dice_() % limit : 0; }

  /// After one to three random edits, which may take pieces from `donor`.
  std::string mutant(std::string input, const std::string& donor);
  /// With one short piece repeated, and perhaps a later one as often, as brackets nest.
  std::string nested(std::string input, size_t depth);
  /// Random bytes and random text, which no format should accept.
  Inputs garbage(size_t count);

 private:
  void edit(std::string& input, const std::string& donor);
  void resize_field(std::string& input);

  std::mt19937_64 dice_;
};

}  // namespace crs::verify
