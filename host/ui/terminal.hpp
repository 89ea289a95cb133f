// Colour, widths and tables. Text that passes through here cannot drive the terminal.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

namespace crs::host {

enum class Style { kPlain, kBold, kDim, kGood, kWarning, kBad, kActive };

class Terminal {
 public:
  explicit Terminal(std::FILE* stream);

  /// Whether lines can be drawn again in place.
  bool is_live() const { return live_; }
  size_t width() const;
  size_t height() const;

  /// Makes `text` printable, and colours it unless this is no terminal or NO_COLOR is set.
  std::string paint(Style style, std::string_view text) const;
  /// Writes as it is: pass only what paint() gave, or the program's own words.
  void write(std::string_view text) const;
  void line(Style style, std::string_view text) const { write(paint(style, text) + "\n"); }

  /// Aligns the columns, and on a terminal shortens the widest until the table fits.
  void table(const std::vector<std::string>& headings,
             std::vector<std::vector<std::string>> rows) const;

 private:
  std::FILE* stream_;
  bool live_;
  bool colour_;
};

/// Printable text cut or padded to exactly `columns`.
std::string fit(std::string_view text, size_t columns);
size_t columns_of(std::string_view text);

}  // namespace crs::host
