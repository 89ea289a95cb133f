#include "verify/observe/mutate.hpp"

#include <algorithm>

namespace crs::verify {
namespace {

/// How far a byte is stepped.
constexpr size_t kReach = 16;

}  // namespace

void sort_by_size(Inputs& inputs) {
  std::ranges::sort(inputs, [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  });
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
}

std::string repeated(std::string_view piece, size_t count) {
  std::string text;
  for (; count > 0 && !piece.empty() && text.size() < kLargestInput / 2; --count) text += piece;
  return text;
}

Inputs shortenings(const std::string& input, size_t count) {
  Inputs found;
  for (size_t size = input.size() / 16; size > 0; size /= 4) found.push_back(input.substr(0, size));
  for (size_t size = input.size() / 2; size > 0; size /= 2)
    for (size_t at = 0; at < input.size() && found.size() < count; at += size)
      found.push_back(std::string(input).erase(at, size));
  return found;
}

/// Takes a byte for the length of what follows it, and changes both.
void Mutator::resize_field(std::string& input) {
  const size_t field = below(input.size());
  const size_t length = static_cast<unsigned char>(input[field]);
  const size_t at = std::min(input.size(), field + 1 + below(length + 1));
  const size_t step = 1 + below(size_t{1} << below(6));
  const bool grows = step > length || below(2);
  input[field] = static_cast<char>(grows ? length + step : length - step);
  if (grows)
    input.insert(at, step, input[at - 1]);
  else
    input.erase(at, step);
}

void Mutator::edit(std::string& input, const std::string& donor) {
  static constexpr unsigned char kEdgeBytes[] = {0, 1, 0x7f, 0x80, 0xff, ' ', '\n', '0', 'a'};
  const size_t at = below(input.size());
  const size_t length = 1 + below(size_t{2} << below(6));
  const std::string piece = donor.substr(below(donor.size()), length);
  if (input.empty()) {
    input = piece;
    return;
  }
  switch (below(13)) {
    case 0:
      input[at] = static_cast<char>(below(256));
      break;
    case 1:
      input[at] = static_cast<char>(kEdgeBytes[below(sizeof kEdgeBytes)]);
      break;
    case 2:
      input[at] = static_cast<char>(input[at] + below(2 * kReach + 1) - kReach);
      break;
    case 3:
      input.erase(at, length);
      break;
    case 4:
      input.resize(at);
      break;
    case 5:
      input.insert(below(input.size() + 1), piece);
      break;
    case 6:
      input.replace(at, piece.size(), piece);
      break;
    case 7:
      input.insert(at, repeated(input.substr(at, length), 1 + below(2) * below(40)));
      break;
    case 8:
      input.insert(at, 1 + below(size_t{8} << below(7)), input[at]);
      break;
    case 9:
      resize_field(input);
      break;
    case 10: {
      const size_t width = std::min(size_t{2} << below(3), input.size() - at);
      input.replace(at, width, width, below(2) ? '\0' : '\xff');
      break;
    }
    case 11:
      input = nested(std::move(input), 1 + below(size_t{2} << below(6)));
      break;
    default:
      input = input.substr(0, at) + donor.substr(below(donor.size()));
  }
}

std::string Mutator::mutant(std::string input, const std::string& donor) {
  for (size_t edits = 1 + below(2) * below(3); edits > 0; --edits) edit(input, donor);
  input.resize(std::min(input.size(), kLargestInput));
  return input;
}

std::string Mutator::nested(std::string input, size_t depth) {
  const size_t open = below(input.size());
  const std::string opening = input.substr(open, 1 + below(2) * below(8));
  const size_t close = open + opening.size() + below(input.size() - open - opening.size());
  if (below(4)) input.insert(close, repeated(input.substr(close, 1 + below(2) * below(8)), depth));
  return input.insert(open, repeated(opening, depth));
}

Inputs Mutator::garbage(size_t count) {
  Inputs found(count);
  for (size_t index = 0; index < count; ++index)
    for (size_t length = 16 + below(112); length > 0; --length)
      found[index] += static_cast<char>(index % 2 ? below(256) : ' ' + below(95));
  return found;
}

}  // namespace crs::verify
