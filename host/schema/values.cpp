#include "schema/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <crs/toolkit/text.hpp>

namespace crs::host::schema {
namespace {

struct KindName {
  std::string_view name;
  std::string_view words;
  unsigned kinds;
};

constexpr KindName kKindNames[] = {
    {"object", "an object", kObject},
    {"array", "an array", kArray},
    {"string", "a string", kString},
    {"number", "a number", kInteger | kFraction},
    {"integer", "an integer", kInteger},
    {"boolean", "a boolean", kBoolean},
    {"null", "null", kNull},
};

constexpr size_t kShownBytes = 60;

size_t mix(size_t left, size_t right) {
  const size_t product = (left * 31 + right + 1) * 0x9e3779b97f4a7c15;
  return product ^ (product >> 32);
}

}  // namespace

Kind kind_of(const json::value& value) {
  if (value.is_object()) return kObject;
  if (value.is_string()) return kString;
  if (value.is_array()) return kArray;
  if (value.is_bool()) return kBoolean;
  if (value.is_null()) return kNull;
  const double* number = value.if_double();
  return number && std::trunc(*number) != *number ? kFraction : kInteger;
}

unsigned kinds_named(std::string_view name) {
  for (const KindName& entry : kKindNames)
    if (entry.name == name) return entry.kinds;
  return 0;
}

std::string kinds_text(unsigned kinds) {
  std::vector<std::string> words;
  for (const KindName& entry : kKindNames) {
    if ((kinds & entry.kinds) != entry.kinds) continue;
    words.emplace_back(entry.words);
    kinds &= ~entry.kinds;
  }
  return join(words, " or ");
}

long double number_of(const json::value& value) {
  if (value.is_int64()) return static_cast<long double>(value.get_int64());
  if (value.is_uint64()) return static_cast<long double>(value.get_uint64());
  return value.get_double();
}

size_t character_count(std::string_view utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string shown(const json::value& value) {
  if (value.is_object()) return "an object";
  if (value.is_array()) return "an array";
  if (!value.is_string() || value.get_string().size() <= kShownBytes) return compact_json(value);
  return compact_json(json::value(value.get_string().subview(0, kShownBytes))) + "...";
}

size_t HashValue::operator()(const json::value* value) const {
  const std::hash<std::string_view> hash_text;
  if (value->is_string()) return hash_text(value->get_string());
  if (value->is_number()) return std::hash<long double>()(number_of(*value));
  size_t hash = kind_of(*value);
  if (const json::array* items = value->if_array())
    for (const json::value& item : *items) hash = mix(hash, (*this)(&item));
  // A sum, because the order of members does not matter.
  if (const json::object* members = value->if_object())
    for (const auto& entry : *members) hash += mix(hash_text(entry.key()), (*this)(&entry.value()));
  return hash + (value->is_bool() && value->get_bool());
}

bool SameValue::operator()(const json::value* left, const json::value* right) const {
  if (left->is_number() && right->is_number()) return number_of(*left) == number_of(*right);
  if (left->is_array() && right->is_array())
    return std::ranges::equal(left->get_array(), right->get_array(),
                              [&](const auto& a, const auto& b) { return (*this)(&a, &b); });
  if (!left->is_object() || !right->is_object()) return *left == *right;
  return left->get_object().size() == right->get_object().size() &&
         std::ranges::all_of(left->get_object(), [&](const auto& entry) {
           const json::value* other = right->get_object().if_contains(entry.key());
           return other && (*this)(&entry.value(), other);
         });
}

}  // namespace crs::host::schema
