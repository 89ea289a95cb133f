// A schema in the form that documents are checked against.
#pragma once

#include <re2/re2.h>

#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "schema/values.hpp"

namespace crs::host::schema {

struct Node;

/// An allowed number of characters, items, members or matches.
struct Range {
  size_t least = 0;
  size_t most = std::numeric_limits<size_t>::max();

  bool has(size_t count) const { return least <= count && count <= most; }
  bool is_open() const { return least == 0 && most == Range().most; }
};

struct Pattern {
  std::string text;
  std::unique_ptr<RE2> regex;
};

/// A keyword that compares a number with a bound.
struct NumberRule {
  std::string expected;
  long double bound;
  bool (*holds)(long double number, long double bound);
};

/// One subschema. Its views and values point into the schema's JSON.
struct Node {
  std::string place;
  bool refuses_all = false;

  unsigned kinds = kAnyKind;
  const json::value* constant = nullptr;
  const json::array* choices = nullptr;
  std::unordered_set<const json::value*, HashValue, SameValue> choice_set;

  std::vector<NumberRule> number_rules;

  Range length;
  std::optional<Pattern> pattern;

  Range item_count;
  Range match_count{.least = 1};
  bool unique_items = false;
  std::vector<const Node*> prefix_items;
  const Node* items = nullptr;
  const Node* contains = nullptr;
  const Node* unevaluated_items = nullptr;

  Range member_count;
  std::vector<std::string_view> required;
  std::vector<std::pair<std::string_view, std::string_view>> dependent_required;
  std::unordered_map<std::string_view, const Node*> properties;
  std::vector<std::pair<Pattern, const Node*>> pattern_properties;
  const Node* additional_properties = nullptr;
  const Node* property_names = nullptr;
  const Node* unevaluated_properties = nullptr;

  // These apply to the same value as the node itself. A $ref is one more of `all_of`.
  std::vector<const Node*> all_of;
  std::vector<const Node*> any_of;
  std::vector<const Node*> one_of;
  std::vector<std::pair<std::string_view, const Node*>> dependent_schemas;
  const Node* negated = nullptr;
  const Node* condition = nullptr;
  const Node* then = nullptr;
  const Node* otherwise = nullptr;
};

/// Every subschema, the root first. `document` must outlive them. Throws Error.
std::deque<Node> compile(const json::value& document);

std::vector<std::string> evaluate(const Node& root, const json::value& document);

}  // namespace crs::host::schema
