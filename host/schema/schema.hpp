// A validator for the subset of JSON Schema draft 2020-12 that docs/artifact-types.md lists.
#pragma once

#include <crs/toolkit/json.hpp>
#include <memory>

namespace crs::host {

class Schema {
 public:
  /// Throws Error for a malformed schema, or one with a keyword outside the subset.
  explicit Schema(const json::value& schema);

  /// Empty for a valid document. Otherwise the first few problems, each with its JSON path, what
  /// was expected and what was found. Safe to call from several threads.
  std::vector<std::string> problems(const json::value& document) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace crs::host
