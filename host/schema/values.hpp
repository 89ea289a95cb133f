// JSON values as JSON Schema sees them, where 1 and 1.0 are the same integer.
#pragma once

#include <crs/toolkit/json.hpp>

namespace crs::host::schema {

enum Kind : unsigned {
  kNull = 1,
  kBoolean = 2,
  kInteger = 4,
  kFraction = 8,
  kString = 16,
  kArray = 32,
  kObject = 64,
  kAnyKind = 127,
};

Kind kind_of(const json::value& value);
/// The kinds that a name in `type` stands for, or 0.
unsigned kinds_named(std::string_view name);
/// "a string or null".
std::string kinds_text(unsigned kinds);

/// Wide enough for every 64-bit integer.
long double number_of(const json::value& value);
size_t character_count(std::string_view utf8);

/// A short description for a message.
std::string shown(const json::value& value);

struct HashValue {
  size_t operator()(const json::value* value) const;
};

struct SameValue {
  bool operator()(const json::value* left, const json::value* right) const;
};

}  // namespace crs::host::schema
