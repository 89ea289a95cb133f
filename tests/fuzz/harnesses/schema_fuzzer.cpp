// A JSON array of a schema and the documents to check against it.
#include "harness.hpp"
#include "schema/schema.hpp"

void crs::test::try_input(std::string_view text) {
  const json::value input = parse_json(text);
  if (!input.is_array() || input.get_array().empty()) return;
  const host::Schema schema(input.get_array().front());
  for (const json::value& document : input.get_array()) schema.problems(document);
}
