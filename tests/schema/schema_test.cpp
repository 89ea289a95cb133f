#include "schema/schema.hpp"

#include <fmt/format.h>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::host {
namespace {

std::string problems(std::string_view schema, std::string_view document) {
  return join(Schema(parse_json(schema)).problems(parse_json(document)), "\n");
}

std::string refusal(const json::value& schema) {
  try {
    const Schema compiled(schema);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

/// What the documented subset leaves out: dynamic references, and schemas from other documents.
bool is_outside_subset(const std::string& why) {
  return contains(why, "the keyword \"$dynamic") || contains(why, "is in another document") ||
         contains(why, "#/$schema: expected");
}

TEST_CASE("every case of the JSON Schema test suite within the subset passes") {
  const fs::path suite = test::shared_data() / "json-schema-suite";
  SKIP_UNLESS(fs::exists(suite), "the JSON Schema test suite is absent");
  size_t passed = 0;
  size_t refused = 0;
  for (const std::string& name : files_below(suite)) {
    if (!name.ends_with(".json")) continue;
    const json::value groups = parse_json(read_file(suite / name), name);
    for (const json::value& group : groups.as_array()) {
      const std::string why = refusal(member(group, "schema"));
      INFO(name << ": " << text_at(group, "description") << "\n" << why);
      if (!why.empty()) {
        CHECK(is_outside_subset(why));
        refused += array_at(group, "tests").size();
        continue;
      }
      const Schema schema(member(group, "schema"));
      for (const json::value& example : array_at(group, "tests")) {
        INFO(text_at(example, "description"));
        CHECK(schema.problems(member(example, "data")).empty() == flag_at(example, "valid"));
        ++passed;
      }
    }
  }
  fmt::print("{} cases checked, {} refused\n", passed, refused);
  CHECK(passed > 10 * refused);
}

TEST_CASE("a problem gives the path, what was expected and what was found") {
  const char* schema = R"({"required": ["items"], "additionalProperties": false, "properties": {
    "items": {"uniqueItems": true, "items": {"properties": {
      "level": {"enum": ["low", "high"]}, "line": {"type": "integer", "minimum": 1},
      "a b": {"type": ["string", "null"], "maxLength": 2}}}}}})";
  CHECK(problems(schema, R"({"items": [{}, {"level": "mid"}]})") ==
        R"($.items[1].level: expected one of ["low","high"], found "mid")");
  CHECK(problems(schema, R"({"items": [{"line": 0}]})") ==
        "$.items[0].line: expected at least 1, found 0");
  CHECK(problems(schema, R"({"items": [{"a b": []}]})") ==
        R"($.items[0]["a b"]: expected a string or null, found an array)");
  CHECK(problems(schema, R"({"items": [{"a b": "äöü"}]})") ==
        R"($.items[0]["a b"]: expected the number of characters to be at most 2, found 3)");
  CHECK(problems(schema, R"({"items": [1, 2, 1.0]})") ==
        "$.items[2]: expected a unique item, found a copy of item 0");
  CHECK(problems(schema, R"({"itmes": 1})") ==
        "$: expected the member \"items\", found none\n"
        "$.itmes: expected no such member (known: items), found 1");
  CHECK_CONTAINS(problems(R"({"anyOf": [{"type": "null"}, {"required": ["a"]}]})", "{}"),
                 R"(($: expected null, found an object) or ($: expected the member "a")");
}

TEST_CASE("a schema outside the subset is refused with its place") {
  const auto [schema, message] = GENERATE(table<const char*, const char*>({
      {R"({"properties": {"a": {"nullable": true}}})", R"(#/properties/a: the keyword "nullable")"},
      {R"({"$ref": "other.json"})", "is in another document"},
      {R"({"$ref": "#/$defs/gone"})", "leads to no schema"},
      {R"({"$ref": "#"})", "references form a loop"},
      {R"({"$defs": {"a": {"not": {"$ref": "#/$defs/a"}}}})", "references form a loop"},
      {R"j({"pattern": "(?=a)"})j", "no lookaround"},
      {R"({"type": "text"})", R"(#/type: expected object, array)"},
      {R"({"minLength": -1})", "found -1"},
      {R"({"multipleOf": 0})", "a number above 0"},
      {R"({"items": [true]})", "#/items: expected a schema"},
      {R"({"$schema": "http://json-schema.org/draft-04/schema#"})", "2020-12"},
  }));
  CHECK_CONTAINS(refusal(parse_json(schema)), message);
}

TEST_CASE("long strings and backtracking patterns are harmless") {
  const Schema schema(parse_json(R"({"pattern": "^(\\u0061+)+$"})"));
  const std::string text(1'000'000, 'a');
  CHECK(schema.problems(json::value(text)).empty());
  const auto found = schema.problems(json::value(text + "!"));
  REQUIRE(found.size() == 1);
  CHECK(found[0].size() < 200);
}

TEST_CASE("a schema that needs exponential time is given up on") {
  json::object definitions{{"n60", false}};
  for (int i = 20; i < 60; ++i) {
    const json::object next{{"$ref", fmt::format("#/$defs/n{}", i + 1)}};
    definitions[fmt::format("n{}", i)] = {{"anyOf", json::array{next, next}}};
  }
  const Schema schema(json::object{{"$ref", "#/$defs/n20"}, {"$defs", definitions}});
  CHECK_CONTAINS(join(schema.problems(1), ""), "not checked");
}

TEST_CASE("recursion follows a deep document, and stops at its limit") {
  const Schema schema(parse_json(R"({"type": "array", "items": {"$ref": "#"}})"));
  const auto nested = [](size_t depth) {
    const std::string text = std::string(depth, '[') + std::string(depth, ']');
    json::parse_options options;
    options.max_depth = depth;
    return json::parse(text, {}, options);
  };
  CHECK(schema.problems(nested(128)).empty());
  CHECK_CONTAINS(join(schema.problems(nested(600)), ""), "nested schemas");
}

TEST_CASE("every bundled schema is within the subset") {
  for (const char* top : {"artifact-types", "plugins"}) {
    const fs::path folder = test::source_dir() / top;
    for (const std::string& name : files_below(folder)) {
      INFO(name);
      if (name.ends_with(".schema.json"))
        CHECK(refusal(parse_json(read_file(folder / name))).empty());
    }
  }
}

}  // namespace
}  // namespace crs::host
