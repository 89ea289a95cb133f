#include "verify/observe/steer.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "verify/observe/mutate.hpp"

namespace crs::verify {
namespace {

constexpr int64_t kFurthest = 2;
constexpr int64_t kMostBytes = 1 << 17;
constexpr size_t kLongestPiece = 16;

/// A binary number whose lowest byte is at `at`.
struct Field {
  size_t at;
  size_t width;
  bool is_big_endian;

  bool fits(const std::string& input) const {
    return is_big_endian ? at + 1 >= width : at + width <= input.size();
  }
  size_t offset_of(size_t byte) const { return is_big_endian ? at - byte : at + byte; }

  uint64_t read(const std::string& input) const {
    uint64_t value = 0;
    for (size_t byte = width; byte-- > 0;)
      value = value << 8 | static_cast<unsigned char>(input[offset_of(byte)]);
    return value;
  }

  std::string written(std::string input, uint64_t value) const {
    for (size_t byte = 0; byte < width; ++byte, value >>= 8)
      input[offset_of(byte)] = static_cast<char>(value);
    return input;
  }
};

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

/// The digits around an offset, as its start and length.
std::pair<size_t, size_t> digits_at(const std::string& input, size_t at) {
  size_t first = at;
  size_t end = at;
  while (first > 0 && is_digit(input[first - 1])) --first;
  while (end < input.size() && is_digit(input[end])) ++end;
  return {first, end - first};
}

std::string with_text(std::string input, size_t at, const std::string& number) {
  const auto [first, length] = digits_at(input, at);
  return input.replace(first, length, number);
}

/// Each way to add to the number here: in decimal, and carrying to the right or to the left.
Inputs sums(const std::string& input, size_t at, int64_t amount) {
  Inputs found;
  if (is_digit(input[at])) {
    const auto [first, length] = digits_at(input, at);
    uint64_t value = 0;
    std::from_chars(&input[first], &input[first] + length, value);
    found.push_back(with_text(input, at, std::to_string(static_cast<int64_t>(value + amount))));
  }
  for (const size_t width : {1, 2, 4})
    for (const bool is_big_endian : {false, true})
      if (const Field field{at, width, is_big_endian}; field.fits(input))
        found.push_back(field.written(input, field.read(input) + amount));
  sort_by_size(found);
  return found;
}

/// Adds copies of the piece at `at`, or takes out that many pieces from there on.
std::string resized(std::string input, size_t at, int64_t count, size_t piece = 1) {
  if (input.empty() || std::abs(count) > kMostBytes) return input;
  const size_t bytes = static_cast<size_t>(std::abs(count)) * piece;
  if (count < 0)
    return input.erase(std::min(at, input.size() - std::min(bytes, input.size())), bytes);
  at = std::min(at, input.size());
  return input.insert(at, repeated(input.substr(std::min(at, input.size() - 1), piece), count));
}

/// A length is only believed when that many bytes follow it. It may be wider than its lowest byte,
/// or be followed by the rest of a header.
Inputs with_lengths(const std::string& input, size_t at, int64_t amount) {
  Inputs found;
  const size_t content_end = at + 1 + static_cast<unsigned char>(input[at]);
  for (const std::string& sum : sums(input, at, amount)) {
    found.push_back(sum);
    if (std::abs(amount) > kMostBytes) continue;
    for (const size_t where : {at + 1, at + 2, at + 4, at + 8, sum.size()})
      found.push_back(resized(sum, where, amount));
    found.push_back(resized(
        sum, content_end - std::min<size_t>(content_end, amount < 0 ? -amount : 0), amount));
  }
  return found;
}

/// The length of a piece that starts here and is followed by a copy of itself.
std::optional<size_t> period_at(const std::string& input, size_t at) {
  for (size_t piece = 3; piece <= kLongestPiece && at + 2 * piece <= input.size(); ++piece)
    if (input.compare(at, piece, input, at + piece, piece) == 0) return piece;
  return std::nullopt;
}

void add_extremes(const std::string& input, const Field& field, Inputs& found) {
  const uint64_t half = uint64_t{1} << (8 * field.width - 1);
  for (const uint64_t value : {uint64_t{0}, uint64_t{1}, half - 1, half, 2 * half - 2, 2 * half - 1,
                               field.read(input) + half, field.read(input) + half / 2})
    found.push_back(field.written(input, value));
}

void add_pairs(const std::string& input, const Field& one, const Field& other, Inputs& found) {
  const uint64_t half = uint64_t{1} << (8 * one.width - 1);
  const uint64_t root = uint64_t{1} << (4 * one.width);
  const uint64_t first = one.read(input);
  const uint64_t second = other.read(input);
  const std::pair<uint64_t, uint64_t> values[] = {{first + half, second + half},
                                                  {~uint64_t{0}, first + second + 1},
                                                  {~uint64_t{0}, 1},
                                                  {root, root},
                                                  {half, 2},
                                                  {0, 0}};
  for (const auto& [left, right] : values)
    found.push_back(other.written(one.written(input, left), right));
}

}  // namespace

std::vector<Nudge> nudges_at(const std::string& input, const std::vector<size_t>& offsets) {
  using Kind = Nudge::Kind;
  std::vector<Nudge> nudges;
  for (const size_t at : offsets) {
    for (const int step : {1, -1})
      for (const Kind kind : {Kind::number, Kind::length_here, Kind::length_at_end, Kind::repeat})
        nudges.push_back({kind, at, step});
    if (at + 1 < input.size())
      nudges.push_back({Kind::repeat, at, 1, period_at(input, at).value_or(2)});
  }
  return nudges;
}

std::string nudged(const std::string& input, const Nudge& nudge) {
  if (nudge.kind == Nudge::Kind::repeat) return resized(input, nudge.at, nudge.step, nudge.piece);
  std::string sum = input;
  sum[nudge.at] = static_cast<char>(sum[nudge.at] + nudge.step);
  if (nudge.kind == Nudge::Kind::number) return sum;
  return resized(sum, nudge.kind == Nudge::Kind::length_here ? nudge.at + 1 : sum.size(),
                 nudge.step);
}

Inputs steered(const std::string& input, const Lever& lever, int64_t difference) {
  Inputs found;
  const Nudge& nudge = lever.nudge;
  if (lever.slope == 0 || lever.slope == INT64_MIN || difference / 2 < INT64_MIN / 4 ||
      difference / 2 > INT64_MAX / 4)
    return found;
  const int64_t to_equal = -difference / lever.slope;
  for (int64_t turns = to_equal - kFurthest; turns <= to_equal + kFurthest; ++turns) {
    const int64_t amount = turns * nudge.step;
    if (nudge.kind == Nudge::Kind::repeat)
      found.push_back(resized(input, nudge.at, amount, nudge.piece));
    else
      for (std::string& one : with_lengths(input, nudge.at, amount))
        found.push_back(std::move(one));
  }
  return found;
}

Inputs swept(const std::string& input, size_t at) {
  Inputs found(255, input);
  for (size_t step = 1; step <= found.size(); ++step)
    found[step - 1][at] = static_cast<char>(input[at] + step);
  return found;
}

Inputs wrapped(const std::string& input, const std::vector<size_t>& offsets) {
  Inputs found;
  for (const size_t at : offsets) {
    if (is_digit(input[at]))
      for (const char* text :
           {"0", "-1", "255", "256", "65535", "65536", "2147483647", "2147483648", "4294967295",
            "4294967296", "9223372036854775807", "18446744073709551615"})
        found.push_back(with_text(input, at, text));
    for (const size_t width : {1, 2, 4, 8}) {
      for (const bool is_big_endian : {false, true}) {
        const Field field{at, width, is_big_endian};
        if (!field.fits(input)) continue;
        add_extremes(input, field, found);
        for (const size_t second : offsets)
          if (const Field other{second, width, is_big_endian};
              other.fits(input) && std::max(at, second) - std::min(at, second) >= width)
            add_pairs(input, field, other, found);
      }
    }
  }
  return found;
}

}  // namespace crs::verify
