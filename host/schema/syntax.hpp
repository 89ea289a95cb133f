// The small languages inside a schema: URIs, JSON Pointers and regular expressions.
#pragma once

#include <string>
#include <string_view>

namespace crs::host::schema {

/// `reference` made absolute against `base`, as RFC 3986 has it. Neither has a fragment.
std::string resolve_uri(std::string_view base, std::string_view reference);
std::string percent_decoded(std::string_view text);

/// A member's name as one step of a JSON Pointer, with its slash.
std::string pointer_step(std::string_view name);

/// Respells the escapes that ECMA-262 and RE2 write differently.
std::string re2_syntax(std::string pattern);

}  // namespace crs::host::schema
