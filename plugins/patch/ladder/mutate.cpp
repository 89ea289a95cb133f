#include "ladder/mutate.hpp"

#include <algorithm>

namespace crs {
namespace {

/// How far a byte is stepped, and how many bytes are cut.
constexpr size_t kReach = 16;
/// Longer inputs have only this many of their bytes varied.
constexpr size_t kMostPlaces = 128;

std::vector<size_t> places_in(const std::string& input) {
  std::vector<size_t> places;
  for (size_t at = 0; at < input.size(); ++at)
    if (at < kMostPlaces / 2 || input.size() - at <= kMostPlaces / 2) places.push_back(at);
  return places;
}

void add_steps(Inputs& found, const std::string& input, size_t distance) {
  for (const size_t at : places_in(input)) {
    for (const size_t step : {distance, -distance}) {
      found.push_back(input);
      found.back()[at] = static_cast<char>(input[at] + step);
    }
  }
  if (distance <= input.size()) found.push_back(input.substr(0, input.size() - distance));
}

}  // namespace

Inputs spread(const Inputs& inputs, size_t count) {
  if (inputs.size() <= count) return inputs;
  Inputs chosen;
  for (size_t index = 0; index < count; ++index)
    chosen.push_back(inputs[index * inputs.size() / count]);
  return chosen;
}

void sort_by_size(Inputs& inputs) {
  std::ranges::sort(inputs, [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  });
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
}

Inputs neighbours(const std::string& input, size_t count) {
  Inputs found;
  for (size_t distance = 1; distance <= kReach && found.size() < count; ++distance) {
    add_steps(found, input, distance);
    for (const size_t at : places_in(input))
      found.push_back(std::string(input).erase(at, distance));
  }
  found.resize(std::min(found.size(), count));
  return found;
}

Inputs corrections(const std::string& input, const std::string& delimiters, size_t count) {
  Inputs found;
  for (const char delimiter : delimiters) {
    for (const size_t at : places_in(input)) {
      std::string mended = input;
      mended[at] = delimiter;
      found.push_back(mended);
      const size_t partner = input.find(input[at], at + 1);
      if (partner == std::string::npos) continue;
      mended[partner] = delimiter;
      found.push_back(mended);
    }
  }
  for (size_t distance = 1; distance <= kReach && found.size() < count; ++distance)
    add_steps(found, input, distance);
  return found;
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
  switch (below(10)) {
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
      input.insert(at, input.substr(at, length));
      break;
    case 8:
      input.insert(at, 1 + below(size_t{8} << below(7)), input[at]);
      break;
    default:
      input = input.substr(0, at) + donor.substr(below(donor.size()));
  }
}

Inputs Mutator::mutants(const Inputs& parents, const Inputs& donors, size_t count) {
  Inputs found;
  while (!parents.empty() && found.size() < count) {
    std::string input = parents[below(parents.size())];
    const Inputs& others = donors.empty() || below(2) ? parents : donors;
    for (size_t edits = 1 + below(2) * below(3); edits > 0; --edits)
      edit(input, others[below(others.size())]);
    found.push_back(std::move(input));
  }
  return found;
}

Inputs Mutator::garbage(size_t count) {
  Inputs found(count);
  for (size_t index = 0; index < count; ++index)
    for (size_t length = 16 + below(112); length > 0; --length)
      found[index] += static_cast<char>(index % 2 ? below(256) : ' ' + below(95));
  return found;
}

}  // namespace crs
