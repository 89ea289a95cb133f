// Laws that hold for every schema and document, tried on seeded random ones.
#include <random>

#include "schema/schema.hpp"
#include "support/catch.hpp"

namespace crs::host {
namespace {

class Maker {
 public:
  size_t below(size_t count) { return random_() % count; }

  json::value value(int depth = 3) {
    static const json::array atoms =
        parse_json(R"([null, true, false, 0, 1, 1.0, 2, -1, 0.5, 1e308, 18446744073709551615,
          "", "a", "b", "ab", "ä", "^a", "\\", "\\u", "(", "#", "#/", "#/%", "x:y/../z", "string"])")
            .as_array();
    const size_t kind = depth == 0 ? 0 : below(4);
    if (kind < 2) return atoms[below(atoms.size())];
    json::array items;
    json::object members;
    for (size_t left = below(4); left > 0; --left)
      members[name()] = items.emplace_back(value(depth - 1));
    return kind == 2 ? json::value(items) : json::value(members);
  }

  json::value schema(int depth = 3) {
    if (depth == 0 || below(10) == 0) return below(4) != 0;
    json::object keywords;
    for (size_t left = 1 + below(3); left > 0; --left) add_keyword(keywords, depth - 1);
    return keywords;
  }

  /// Replaces one part of a schema, at any depth, with any value.
  void damage(json::value& part) {
    json::object* members = part.if_object();
    if (!members || members->empty() || below(5) == 0)
      part = value(2);
    else if (below(4) == 0)
      (*members)[pick({"$ref", "$id", "$anchor", "pattern", "$defs"})] = value(1);
    else
      damage(members->begin()[below(members->size())].value());
  }

 private:
  const char* pick(std::initializer_list<const char*> words) {
    return words.begin()[below(words.size())];
  }

  const char* name() { return pick({"a", "b", "ab", "~/"}); }

  void add_keyword(json::object& keywords, int depth) {
    switch (below(7)) {
      case 0:
        keywords["type"] = pick({"object", "array", "string", "number", "integer", "null"});
        break;
      case 1:
        keywords[pick({"minimum", "exclusiveMaximum", "multipleOf", "minLength", "maxItems",
                       "minContains", "maxProperties"})] = 1 + below(2);
        break;
      case 2:
        keywords[pick({"required", "enum"})] = json::array{name(), name()};
        break;
      case 3:
        keywords[pick({"allOf", "anyOf", "oneOf", "prefixItems"})] =
            json::array{schema(depth), schema(depth)};
        break;
      case 4:
        keywords[pick({"properties", "patternProperties", "dependentSchemas"})] =
            json::object{{name(), schema(depth)}};
        break;
      default:
        keywords[pick({"items", "contains", "not", "if", "then", "else", "propertyNames",
                       "additionalProperties", "unevaluatedItems", "unevaluatedProperties"})] =
            schema(depth);
    }
  }

  std::mt19937 random_{7};
};

bool accepts(const json::object& schema, const json::value& document) {
  return Schema(schema).problems(document).empty();
}

TEST_CASE("combined schemas obey the laws of logic") {
  Maker maker;
  int accepted = 0;
  constexpr int kRounds = 600;
  for (int round = 0; round < kRounds; ++round) {
    const json::array pair{maker.schema(), maker.schema()};
    const json::value document = maker.value();
    INFO(compact_json(pair) << " on " << compact_json(document));
    const std::vector<std::string> problems = Schema(pair[0]).problems(document);
    const bool first = problems.empty();
    const bool second = Schema(pair[1]).problems(document).empty();
    accepted += first;
    REQUIRE(accepts({{"not", pair[0]}}, document) == !first);
    REQUIRE(accepts({{"allOf", pair}}, document) == (first && second));
    REQUIRE(accepts({{"anyOf", pair}}, document) == (first || second));
    REQUIRE(accepts({{"oneOf", pair}}, document) == (first != second));
    REQUIRE(accepts({{"if", pair[0]}, {"then", pair[1]}}, document) == (!first || second));
    REQUIRE(accepts({{"$ref", "#/$defs/a"}, {"$defs", {{"a", pair[0]}}}}, document) == first);
    REQUIRE(accepts({{"items", pair[0]}}, json::array(1, document)) == first);
    REQUIRE(accepts({{"const", document}}, document));
    REQUIRE_FALSE(accepts({{"uniqueItems", true}}, json::array(2, document)));
    for (const std::string& problem : problems)
      REQUIRE((problem[0] == '$' && contains(problem, "expected") && contains(problem, "found")));
  }
  CHECK(accepted > kRounds / 5);
  CHECK(accepted < kRounds * 4 / 5);
}

TEST_CASE("a damaged schema is refused with a place, or else works") {
  Maker maker;
  int refused = 0;
  constexpr int kRounds = 3000;
  for (int round = 0; round < kRounds; ++round) {
    json::value schema = maker.schema();
    maker.damage(schema);
    INFO(compact_json(schema));
    try {
      const Schema compiled(schema);
      REQUIRE(compiled.problems(maker.value()).size() <= 5);
    } catch (const Error& error) {
      REQUIRE(std::string_view(error.what()).starts_with("invalid schema at #"));
      ++refused;
    }
  }
  CHECK(refused > kRounds / 2);
  CHECK(refused < kRounds);
}

}  // namespace
}  // namespace crs::host
