#include "ui/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/words.hpp"

namespace crs::host {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kNarrowest = 12;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

winsize size_of(std::FILE* stream) {
  winsize size{};
  ioctl(fileno(stream), TIOCGWINSZ, &size);
  return size.ws_col > 0 ? size : winsize{24, 80};
}

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

}  // namespace

Terminal::Terminal(std::FILE* stream)
    : stream_(stream),
      live_(isatty(fileno(stream)) && variable("TERM") != "dumb"),
      colour_(live_ && variable("NO_COLOR").empty()) {}

size_t Terminal::width() const { return size_of(stream_).ws_col; }
size_t Terminal::height() const { return size_of(stream_).ws_row; }

std::string Terminal::paint(Style style, std::string_view text) const {
  constexpr const char* kCodes[] = {"", "1", "2", "32", "33", "31", "36"};
  if (!colour_ || style == Style::kPlain) return printable(text, true);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(style)],
                     printable(text, true));
}

void Terminal::write(std::string_view text) const {
  std::fwrite(text.data(), 1, text.size(), stream_);
  std::fflush(stream_);
}

void Terminal::table(const std::vector<std::string>& headings,
                     std::vector<std::vector<std::string>> rows) const {
  if (!headings.empty()) rows.insert(rows.begin(), headings);
  std::vector<size_t> widths;
  for (auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], columns_of(row[i]));
    }
  }
  const size_t room = live_ ? width() : SIZE_MAX;
  while (std::accumulate(widths.begin(), widths.end(), kGap * widths.size()) > room &&
         std::ranges::max(widths) > kNarrowest)
    --*std::ranges::max_element(widths);
  std::string text;
  for (const auto& row : rows) {
    std::string cells;
    for (size_t i = 0; i < row.size(); ++i)
      cells += std::string(kGap, ' ') + fit(row[i], widths[i]);
    cells.erase(cells.find_last_not_of(' ') + 1);
    text += paint(&row == &rows.front() && !headings.empty() ? Style::kDim : Style::kPlain, cells) +
            "\n";
  }
  write(text);
}

size_t columns_of(std::string_view text) {
  return static_cast<size_t>(std::ranges::count_if(text, starts_character));
}

std::string fit(std::string_view text, size_t columns) {
  std::string result(text);
  if (const size_t used = columns_of(text); used <= columns)
    return result.append(columns - used, ' ');
  if (columns == 0) return {};
  size_t end = 0;
  for (size_t seen = 0; !starts_character(text[end]) || ++seen < columns;) ++end;
  return result.erase(end) + "…";
}

}  // namespace crs::host
