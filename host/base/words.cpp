#include "base/words.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cmath>
#include <crs/toolkit/text.hpp>
#include <cstring>
#include <numeric>

namespace crs::host {
namespace {

size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : left) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == right[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

bool drives_terminal(uint32_t point) {
  return point < 0x20 || (point >= 0x7f && point < 0xa0) || (point >= 0x2028 && point <= 0x202e) ||
         (point >= 0x2066 && point <= 0x2069);
}

}  // namespace

std::string suggest(std::string_view name, const std::vector<std::string>& choices) {
  if (choices.empty()) return "There are none to choose from.";
  const std::string typed = lower(name);
  const auto distance = [&](const std::string& choice) {
    return edit_distance(typed, lower(choice));
  };
  const std::string& nearest = *std::ranges::min_element(choices, {}, distance);
  if (distance(nearest) <= std::max<size_t>(2, name.size() / 3))
    return fmt::format("Did you mean '{}'?", nearest);
  return fmt::format("Choose from: {}.", join(choices, ", "));
}

std::string printable(std::string_view text, bool keep_lines) {
  const std::string valid = valid_utf8(text);
  std::string result;
  for (auto at = valid.begin(); at != valid.end();) {
    const auto start = at;
    const uint32_t point = boost::locale::utf::utf_traits<char>::decode_valid(at);
    if (point == '\t' || (point == '\n' && !keep_lines)) {
      result += ' ';
    } else if (point != '\n' && drives_terminal(point)) {
      result += point < 0x100 ? fmt::format("\\x{:02x}", point) : fmt::format("\\u{:04x}", point);
    } else {
      result.append(start, at);
    }
  }
  return result;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string duration_text(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.1f} s", seconds);
  const long whole = std::lround(seconds);
  if (whole < 120) return fmt::format("{} s", whole);
  if (whole < 7200) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string short_number(double value) {
  if (value >= 1e6) return fmt::format("{:.1f}M", value / 1e6);
  if (value >= 1e4) return fmt::format("{:.1f}k", value / 1e3);
  return fmt::format("{:.{}f}", value, value < 100 && value != std::floor(value) ? 1 : 0);
}

std::string ending_text(int wait_status) {
  if (!WIFSIGNALED(wait_status))
    return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  const char* name = sigabbrev_np(WTERMSIG(wait_status));
  return fmt::format("was killed by SIG{}", name ? name : std::to_string(WTERMSIG(wait_status)));
}

}  // namespace crs::host
