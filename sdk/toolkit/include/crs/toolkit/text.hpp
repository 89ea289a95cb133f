// Small string helpers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace crs {

std::string_view trim(std::string_view text);
std::string_view without_bom(std::string_view text);
std::string lower(std::string_view text);
bool contains(std::string_view text, std::string_view part);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// Views into `text`. Empty parts are kept.
std::vector<std::string_view> split(std::string_view text, char separator);
/// Views into `text`, without their LF or CRLF endings.
std::vector<std::string_view> lines_of(std::string_view text);

/// The first or last `limit` bytes, with a mark where something was cut.
std::string head(std::string_view text, size_t limit);
std::string tail(std::string_view text, size_t limit);

/// Replaces bytes that are not UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view bytes);
/// One word for a POSIX shell.
std::string shell_quote(std::string_view word);
/// In hex, as in Artifact::digest.
std::string sha256(std::string_view bytes);

}  // namespace crs
