#include "survey/source/literals.hpp"

#include <fmt/format.h>

#include <charconv>

namespace crs::recon {

std::string escaped_word(std::string_view bytes) {
  std::string word;
  for (const unsigned char c : bytes) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    word += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
  }
  return word;
}

std::string unescaped(std::string_view text) {
  constexpr std::string_view kLetters = "abfnrtv", kControls = "\a\b\f\n\r\t\v";
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      bytes += text[i];
      continue;
    }
    const char kind = text[++i];
    const std::string_view digits = kind == 'x' ? text.substr(i + 1, 2) : text.substr(i, 3);
    unsigned value = 0;
    const auto read =
        std::from_chars(digits.data(), digits.data() + digits.size(), value, kind == 'x' ? 16 : 8);
    if (read.ec == std::errc()) {
      bytes += static_cast<char>(value);
      i = read.ptr - text.data() - 1;
    } else {
      const size_t letter = kLetters.find(kind);
      bytes += letter == std::string_view::npos ? kind : kControls[letter];
    }
  }
  return bytes;
}

}  // namespace crs::recon
