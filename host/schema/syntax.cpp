#include "schema/syntax.hpp"

#include <re2/re2.h>

#include <charconv>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/text.hpp>

namespace crs::host::schema {
namespace {

struct Uri {
  explicit Uri(std::string_view text) {
    static const RE2 parts("(?s)([^:/?]+:)?(//[^/?]*)?([^?]*)(.*)", RE2::Latin1);
    RE2::FullMatch(std::string(text), parts, &scheme, &authority, &path, &query);
  }

  std::string scheme;
  std::string authority;
  std::string path;
  std::string query;
};

constexpr std::pair<const char*, const char*> kCategories[] = {
    {"{Letter}", "{L}"},   {"{Lowercase_Letter}", "{Ll}"}, {"{Uppercase_Letter}", "{Lu}"},
    {"{Number}", "{N}"},   {"{Decimal_Number}", "{Nd}"},   {"{Mark}", "{M}"},
    {"{Symbol}", "{S}"},   {"{Punctuation}", "{P}"},       {"{Separator}", "{Z}"},
    {"{Control}", "{Cc}"},
};

}  // namespace

std::string resolve_uri(std::string_view base, std::string_view reference) {
  if (reference.empty()) return std::string(base);
  const Uri from(base);
  Uri uri(reference);
  if (uri.scheme.empty()) {
    uri.scheme = from.scheme;
    if (uri.authority.empty()) {
      uri.authority = from.authority;
      const fs::path path = from.path.empty() && !from.authority.empty() ? "/" : from.path;
      uri.path = uri.path.empty() ? path : path.parent_path() / uri.path;
    }
  }
  return uri.scheme + uri.authority + fs::path(uri.path).lexically_normal().string() + uri.query;
}

std::string percent_decoded(std::string_view text) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    bytes += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return bytes;
}

std::string pointer_step(std::string_view name) {
  return "/" + replace_all(replace_all(std::string(name), "~", "~0"), "/", "~1");
}

std::string re2_syntax(std::string pattern) {
  for (size_t at = pattern.find('\\'); at < pattern.size(); at = pattern.find('\\', at + 2)) {
    const char letter = pattern[at + 1];
    if (letter == 'u' && pattern.size() >= at + 6) {
      if (pattern[at + 2] != '{') pattern.insert(at + 6, "}").insert(at + 2, "{");
      pattern[at + 1] = 'x';
    }
    if (letter != 'p' && letter != 'P') continue;
    for (const auto& [name, short_name] : kCategories)
      if (std::string_view(pattern).substr(at + 2).starts_with(name))
        pattern.replace(at + 2, std::string_view(name).size(), short_name);
  }
  return pattern;
}

}  // namespace crs::host::schema
