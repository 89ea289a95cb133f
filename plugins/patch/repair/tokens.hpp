// C and C++ text as it is written, before the preprocessor.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace crs::repair {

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

/// Replaces whole tokens. Member names, which follow a dot or an arrow, are left alone.
std::string renamed(std::string_view text, const std::map<std::string, std::string>& names);

/// A text's adjacent pairs of tokens, hashed and sorted.
using Fingerprint = std::vector<size_t>;
Fingerprint fingerprint(std::string_view text);
/// From 0 to 1: the share of pairs that both have.
double similarity(const Fingerprint& a, const Fingerprint& b);

/// Whether brackets pair up, with no comma or semicolon outside them.
bool is_one_expression(std::string_view text);

/// `text`, in parentheses if it needs them as an operand of `op`. Any unary operator is "!".
std::string operand(std::string_view text, std::string_view op);

/// The opposite condition, as a programmer would write it.
std::string negated(std::string_view condition);

}  // namespace crs::repair
