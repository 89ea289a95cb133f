// An artifact type: its descriptor and its schema.
#pragma once

#include <crs/toolkit/json.hpp>
#include <optional>

#include "schema/schema.hpp"
#include "store/blobs.hpp"

namespace crs::host {

struct TypeInfo {
  /// Throws Error for a malformed descriptor or schema. `schema` may be null.
  TypeInfo(json::value descriptor, json::value schema);

  /// Throws Error, saying what is wrong, unless the content is valid for this type.
  void check(const Content& content, const Blobs& blobs) const;

  bool is_json() const;
  const json::value& view() const { return member(descriptor, "view"); }
  json::object to_json() const;

  json::value descriptor;
  json::value schema;
  std::string id;
  std::string path;
  bool whole_folders = false;
  bool accumulates = false;
  bool is_interim = false;
  bool editable = false;
  std::vector<std::string> plugins;  ///< Those that register it.

 private:
  std::optional<Schema> validator_;
};

/// By id.
using Types = std::map<std::string, TypeInfo>;

/// "note" for "note/1".
std::string_view name_of_type(std::string_view id);
bool is_type_id(std::string_view text);
/// Lower-case letters, digits and dashes.
bool is_plain_name(std::string_view text);

json::array to_json(const Types& types);
Types types_from(const json::value& array);

/// The id for what a user typed, with or without a version. Throws Error with a suggestion.
std::string resolve_type(const Types& types, const std::string& name);

}  // namespace crs::host
