// Turns a schema's JSON into nodes, and refuses whatever the validator would get wrong.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <crs/toolkit/text.hpp>
#include <map>
#include <set>

#include "schema/node.hpp"
#include "schema/syntax.hpp"

namespace crs::host::schema {
namespace {

constexpr std::string_view kDialect = "https://json-schema.org/draft/2020-12/schema";
constexpr size_t kMaxChain = 100;

[[noreturn]] void refuse(const std::string& place, const std::string& why) {
  throw Error(fmt::format("invalid schema at #{}: {}", place, why));
}

/// A value in the schema, with the place that an error about it names.
struct Part {
  const json::value& value;
  std::string place;

  void expect(bool holds, std::string_view what) const {
    if (!holds) refuse(place, fmt::format("expected {}, found {}", what, shown(value)));
  }

  std::string_view text() const {
    expect(value.is_string(), "a string");
    return value.get_string();
  }

  size_t count() const {
    expect(kind_of(value) == kInteger && number_of(value) >= 0, "an integer of 0 or more");
    return static_cast<size_t>(std::min(number_of(value), 1e18L));
  }

  std::vector<Part> items() const {
    expect(value.is_array(), "an array");
    std::vector<Part> parts;
    for (const json::value& item : value.get_array())
      parts.push_back({item, fmt::format("{}/{}", place, parts.size())});
    return parts;
  }

  std::vector<std::pair<std::string_view, Part>> members() const {
    expect(value.is_object(), "an object");
    std::vector<std::pair<std::string_view, Part>> parts;
    for (const auto& entry : value.get_object())
      parts.emplace_back(entry.key(), Part{entry.value(), place + pointer_step(entry.key())});
    return parts;
  }
};

Pattern compile_pattern(std::string_view text, const std::string& place) {
  auto regex = std::make_unique<RE2>(re2_syntax(std::string(text)), RE2::Quiet);
  if (!regex->ok())
    refuse(place, regex->error() + "; patterns have no lookaround and no backreferences");
  return {std::string(text), std::move(regex)};
}

unsigned read_kinds(const Part& part) {
  unsigned kinds = 0;
  for (const Part& name : part.value.is_array() ? part.items() : std::vector{part}) {
    name.expect(kinds_named(name.text()) != 0,
                "object, array, string, number, integer, boolean or null");
    kinds |= kinds_named(name.text());
  }
  part.expect(kinds != 0, "at least one type");
  return kinds;
}

bool is_multiple(long double number, long double step) {
  if (std::trunc(number) == number && std::trunc(step) == step) return std::fmod(number, step) == 0;
  // Decimal fractions are not exact in binary, so allow for their rounding.
  const double quotient = static_cast<double>(number) / static_cast<double>(step);
  return std::abs(quotient - std::round(quotient)) <= std::abs(quotient) * 1e-15;
}

bool read_number_rule(Node& node, std::string_view keyword, const Part& part) {
  static const std::map<std::string_view, NumberRule> rules{
      {"minimum", {"at least", 0, [](long double a, long double b) { return a >= b; }}},
      {"maximum", {"at most", 0, [](long double a, long double b) { return a <= b; }}},
      {"exclusiveMinimum", {"more than", 0, [](long double a, long double b) { return a > b; }}},
      {"exclusiveMaximum", {"less than", 0, [](long double a, long double b) { return a < b; }}},
      {"multipleOf", {"a multiple of", 0, is_multiple}},
  };
  const auto found = rules.find(keyword);
  if (found == rules.end()) return false;
  part.expect(part.value.is_number(), "a number");
  NumberRule& rule = node.number_rules.emplace_back(found->second);
  rule.expected += " " + shown(part.value);
  rule.bound = number_of(part.value);
  part.expect(keyword != "multipleOf" || rule.bound > 0, "a number above 0");
  return true;
}

bool read_range(Node& node, std::string_view keyword, const Part& part) {
  static const std::map<std::string_view, Range Node::*> ranges{
      {"Length", &Node::length},
      {"Items", &Node::item_count},
      {"Contains", &Node::match_count},
      {"Properties", &Node::member_count},
  };
  if (!keyword.starts_with("min") && !keyword.starts_with("max")) return false;
  const auto found = ranges.find(keyword.substr(3));
  if (found == ranges.end()) return false;
  Range& range = node.*found->second;
  (keyword.starts_with("min") ? range.least : range.most) = part.count();
  return true;
}

/// Reads a keyword that holds no subschema. False when it is not one of those.
bool read_assertion(Node& node, std::string_view keyword, const Part& part) {
  if (keyword == "type") {
    node.kinds = read_kinds(part);
  } else if (keyword == "const") {
    node.constant = &part.value;
  } else if (keyword == "enum") {
    for (const Part& choice : part.items()) node.choice_set.insert(&choice.value);
    node.choices = &part.value.get_array();
  } else if (keyword == "pattern") {
    node.pattern = compile_pattern(part.text(), part.place);
  } else if (keyword == "uniqueItems") {
    part.expect(part.value.is_bool(), "a boolean");
    node.unique_items = part.value.get_bool();
  } else if (keyword == "required") {
    for (const Part& name : part.items()) node.required.push_back(name.text());
  } else if (keyword == "dependentRequired") {
    for (const auto& [name, others] : part.members())
      for (const Part& other : others.items())
        node.dependent_required.emplace_back(name, other.text());
  } else {
    return read_number_rule(node, keyword, part) || read_range(node, keyword, part);
  }
  return true;
}

bool is_annotation(std::string_view keyword) {
  static const std::set<std::string_view> keywords{
      "$comment",         "title",         "description", "default", "examples",
      "deprecated",       "readOnly",      "writeOnly",   "format",  "contentEncoding",
      "contentMediaType", "contentSchema", "x-steps",
  };
  return keywords.contains(keyword);
}

std::vector<const Node*> applied_in_place(const Node& node) {
  std::vector<const Node*> nodes{node.negated, node.condition, node.then, node.otherwise};
  for (const auto* list : {&node.all_of, &node.any_of, &node.one_of})
    nodes.insert(nodes.end(), list->begin(), list->end());
  for (const auto& entry : node.dependent_schemas) nodes.push_back(entry.second);
  std::erase(nodes, nullptr);
  return nodes;
}

class Compiler {
 public:
  std::deque<Node> compile(const json::value& document) {
    named_[""] = add({document, ""}, "");
    for (const Reference& reference : references_)
      reference.from->all_of.push_back(resolve(reference));
    for (const Node& node : nodes_) refuse_loops(node, 0);
    return std::move(nodes_);
  }

 private:
  struct Reference {
    Node* from;
    std::string text;
    std::string base;
  };

  const Node* add(const Part& part, std::string base) {
    part.expect(part.value.is_object() || part.value.is_bool(),
                "a schema (an object or a boolean)");
    Node& node = nodes_.emplace_back();
    node.place = part.place;
    placed_[part.place] = &node;
    if (part.value.is_bool()) {
      node.refuses_all = !part.value.get_bool();
      return &node;
    }
    if (const json::value* id = part.value.get_object().if_contains("$id")) {
      base = resolve_uri(base, split(Part{*id, part.place + "/$id"}.text(), '#').front());
      named_[base] = &node;
    }
    for (const auto& [keyword, content] : part.members()) {
      if (is_annotation(keyword) || read_assertion(node, keyword, content) ||
          read_subschemas(node, keyword, content, base) || read_core(node, keyword, content, base))
        continue;
      refuse(part.place, fmt::format("the keyword \"{}\" is not supported; docs/artifact-types.md "
                                     "lists those that are",
                                     keyword));
    }
    return &node;
  }

  bool read_subschemas(Node& node, std::string_view keyword, const Part& part,
                       const std::string& base) {
    static const std::map<std::string_view, const Node * Node::*> singles{
        {"items", &Node::items},
        {"contains", &Node::contains},
        {"unevaluatedItems", &Node::unevaluated_items},
        {"additionalProperties", &Node::additional_properties},
        {"propertyNames", &Node::property_names},
        {"unevaluatedProperties", &Node::unevaluated_properties},
        {"not", &Node::negated},
        {"if", &Node::condition},
        {"then", &Node::then},
        {"else", &Node::otherwise},
    };
    static const std::map<std::string_view, std::vector<const Node*> Node::*> lists{
        {"prefixItems", &Node::prefix_items},
        {"allOf", &Node::all_of},
        {"anyOf", &Node::any_of},
        {"oneOf", &Node::one_of},
    };
    if (singles.contains(keyword)) {
      node.*singles.at(keyword) = add(part, base);
    } else if (lists.contains(keyword)) {
      for (const Part& item : part.items()) (node.*lists.at(keyword)).push_back(add(item, base));
      part.expect(!part.value.get_array().empty(), "at least one schema");
    } else if (keyword == "properties") {
      for (const auto& [name, child] : part.members()) node.properties[name] = add(child, base);
    } else if (keyword == "patternProperties") {
      for (const auto& [text, child] : part.members())
        node.pattern_properties.emplace_back(compile_pattern(text, child.place), add(child, base));
    } else if (keyword == "dependentSchemas") {
      for (const auto& [name, child] : part.members())
        node.dependent_schemas.emplace_back(name, add(child, base));
    } else {
      return false;
    }
    return true;
  }

  bool read_core(Node& node, std::string_view keyword, const Part& part, const std::string& base) {
    if (keyword == "$schema") {
      part.expect(part.text().starts_with(kDialect), kDialect);
    } else if (keyword == "$ref") {
      references_.push_back({&node, std::string(part.text()), base});
    } else if (keyword == "$anchor") {
      named_[fmt::format("{}#{}", base, part.text())] = &node;
    } else if (keyword == "$defs") {
      for (const auto& entry : part.members()) add(entry.second, base);
    } else {
      return keyword == "$id";
    }
    return true;
  }

  const Node* resolve(const Reference& reference) const {
    const std::string& text = reference.text;
    const size_t mark = std::min(text.find('#'), text.size());
    const std::string uri = resolve_uri(reference.base, text.substr(0, mark));
    const std::string fragment = percent_decoded(text.substr(std::min(mark + 1, text.size())));
    const std::string place = reference.from->place + "/$ref";
    if (!named_.contains(uri))
      refuse(place, fmt::format("\"{}\" is in another document; copy it into $defs", text));
    const bool is_pointer = fragment.empty() || fragment.starts_with('/');
    const auto& index = is_pointer ? placed_ : named_;
    const auto found = index.find((is_pointer ? named_.at(uri)->place : uri + "#") + fragment);
    if (found == index.end()) refuse(place, fmt::format("\"{}\" leads to no schema", text));
    return found->second;
  }

  /// References that come back to a node without entering the document would never end.
  void refuse_loops(const Node& node, size_t depth) {
    if (free_of_loops_.contains(&node)) return;
    if (depth > kMaxChain)
      refuse(node.place, fmt::format("references form a loop, or a chain of over {}", kMaxChain));
    for (const Node* next : applied_in_place(node)) refuse_loops(*next, depth + 1);
    free_of_loops_.insert(&node);
  }

  std::deque<Node> nodes_;
  std::map<std::string, const Node*> placed_;  ///< By JSON Pointer.
  std::map<std::string, const Node*> named_;   ///< By URI, with any anchor.
  std::vector<Reference> references_;
  std::set<const Node*> free_of_loops_;
};

}  // namespace

std::deque<Node> compile(const json::value& document) { return Compiler().compile(document); }

}  // namespace crs::host::schema
