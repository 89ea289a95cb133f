#include "documents/escape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <crs/toolkit/text.hpp>

namespace crs::report {
namespace {

bool is_alphanumeric(char letter) { return std::isalnum(static_cast<unsigned char>(letter)); }
bool is_one_of(char letter, std::string_view set) { return set.find(letter) != set.npos; }

/// The code point at the start of valid UTF-8, if it is one to spell out; else -1.
int invisible_at(std::string_view text) {
  const auto byte = [&](size_t at) { return static_cast<unsigned char>(text[at]); };
  if (byte(0) == '\n' || byte(0) == '\t') return -1;
  if (byte(0) < 0x20 || byte(0) == 0x7f) return byte(0);
  if (byte(0) == 0xc2 && byte(1) < 0xa0) return byte(1);
  if (byte(0) != 0xe2) return -1;
  const int point = 0x2000 | (byte(1) & 0x3f) << 6 | (byte(2) & 0x3f);
  return (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069) ? point : -1;
}

/// Escapes no more than it must, since people read the Markdown unrendered too.
bool is_markup(std::string_view line, size_t at) {
  const char letter = line[at];
  const std::string_view before = line.substr(0, at);
  const std::string_view after = line.substr(at + 1);
  if (letter == '_')
    return before.empty() || after.empty() || !is_alphanumeric(before.back()) ||
           !is_alphanumeric(after.front());
  if (letter == ':') return after.starts_with("/");
  if (letter == '.' && before.ends_with("www")) return true;
  if (letter == '.' || letter == ')')
    return before.size() < 10 && before.find_first_not_of("0123456789") == before.npos;
  return is_one_of(letter, "\\`*[]<>&|~$@#") || (at == 0 && is_one_of(letter, "+-="));
}

}  // namespace

std::string visible(std::string_view text) {
  const std::string valid = replace_all(valid_utf8(text), "\r\n", "\n");
  std::string result;
  for (std::string_view rest = valid; !rest.empty();) {
    const int point = invisible_at(rest);
    if (point < 0)
      result += rest[0];
    else
      result += point > 0xff ? fmt::format("\\u{:x}", point) : fmt::format("\\x{:02x}", point);
    rest.remove_prefix(point < 0x80 ? 1 : point > 0xff ? 3 : 2);
  }
  return result;
}

std::string markdown_text(std::string_view text) {
  std::string line = visible(trim(text));
  std::ranges::replace(line, '\n', ' ');
  std::string result;
  for (size_t at = 0; at < line.size(); ++at) {
    if (is_markup(line, at)) result += '\\';
    result += line[at];
  }
  return result;
}

std::string markdown_block(std::string_view text, std::string_view language) {
  std::string body = visible(text);
  if (!body.ends_with('\n')) body += '\n';
  size_t longest = 2;
  size_t run = 0;
  for (const char letter : body) longest = std::max(longest, run = letter == '`' ? run + 1 : 0);
  return fmt::format("{0}{1}\n{2}{0}\n", std::string(longest + 1, '`'), language, body);
}

std::string script_json(std::string json) { return replace_all(std::move(json), "<", "\\u003c"); }

std::string sarif_text(std::string_view text) {
  std::string result;
  for (const char letter : visible(text)) {
    if (is_one_of(letter, "[]\\")) result += '\\';
    if (is_one_of(letter, "{}")) result += letter;
    result += letter;
  }
  return result;
}

std::string uri_of(std::string_view path) {
  std::string uri;
  for (const char letter : path) {
    if (is_alphanumeric(letter) || is_one_of(letter, "/-._~"))
      uri += letter;
    else
      uri += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return uri;
}

}  // namespace crs::report
