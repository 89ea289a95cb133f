// C and C++ text as it is written, before the preprocessor.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace crs::propose {

using Names = std::set<std::string>;

/// Views into `text`, without its comments.
std::vector<std::string_view> tokens_of(std::string_view text);

bool is_identifier(std::string_view token);
bool is_number(std::string_view token);

/// On one line and without comments, but otherwise spaced as written.
std::string flatten(std::string_view text);

/// Equal for texts that differ only in spacing, comments and parentheses around the whole.
std::string key_of(std::string_view text);

/// The identifiers, but for keywords.
Names names_in(std::string_view text);
bool overlap(const Names& a, const Names& b);

/// Those that no dot or arrow comes before.
Names roots_in(std::string_view text);

/// Puts expressions in the place of variables, with the parentheses that they then need.
std::string renamed(std::string_view text, const std::map<std::string, std::string>& names);

/// Whether brackets pair up, with no comma or semicolon outside them.
bool is_one_expression(std::string_view text);

/// `text`, in parentheses if it needs them as an operand of `op`. Any unary operator is "!".
std::string operand(std::string_view text, std::string_view op);

/// `text`, in parentheses if it needs them before a subscript or an arrow.
std::string primary(std::string_view text);

/// The opposite condition, as a programmer would write it.
std::string negated(std::string_view condition);

}  // namespace crs::propose
