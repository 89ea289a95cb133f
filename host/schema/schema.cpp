#include "schema/schema.hpp"

#include "schema/node.hpp"

namespace crs::host {

struct Schema::Compiled {
  // Default storage, so that the copy does not depend on the caller's memory resource.
  explicit Compiled(const json::value& schema)
      : document(schema, json::storage_ptr()), nodes(schema::compile(document)) {}

  const json::value document;
  const std::deque<schema::Node> nodes;
};

Schema::Schema(const json::value& schema) : compiled_(std::make_shared<Compiled>(schema)) {}

std::vector<std::string> Schema::problems(const json::value& document) const {
  return schema::evaluate(compiled_->nodes.front(), document);
}

}  // namespace crs::host
