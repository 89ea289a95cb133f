#include "registry/type_info.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "base/limits.hpp"
#include "base/words.hpp"

namespace crs::host {
namespace {

constexpr const char* kDescriptorSchema = R"json({
  "type": "object",
  "required": ["id", "description", "media_type"],
  "properties": {
    "id": {"type": "string"},
    "description": {"type": "string"},
    "media_type": {"type": "string", "pattern": "^[^/ ]+/.+$"},
    "path": {"type": "string", "minLength": 1},
    "channel": {"type": "string"},
    "folders": {"enum": ["files", "whole"]},
    "also": {"type": "object", "additionalProperties": {"type": "string"}},
    "accumulates": {"type": "boolean"},
    "interim": {"type": "boolean"},
    "editable": {"type": "boolean"},
    "view": {
      "type": "object",
      "properties": {
        "records": {"$ref": "#/$defs/place"},
        "identity": {"$ref": "#/$defs/place"},
        "rank": {"$ref": "#/$defs/place"},
        "levels": {"type": "array", "items": {"type": "string"}},
        "columns": {"type": "array", "items": {
          "type": "object", "required": ["title", "at"],
          "properties": {"title": {"type": "string"}, "at": {"$ref": "#/$defs/place"}}}},
        "gate": {"$ref": "#/$defs/filter"},
        "summary": {"type": "object", "properties": {
          "title": {"type": "string"}, "empty": {"type": "string"},
          "empty_if_partial": {"type": "string"},
          "where": {"$ref": "#/$defs/filter"},
          "next": {"type": "array", "items": {"type": "object", "required": ["command"], "properties": {
            "command": {"type": "string"}, "where": {"$ref": "#/$defs/filter"}}}}}},
        "closing": {"type": "object", "required": ["lines"], "properties": {
          "lines": {"$ref": "#/$defs/place"}, "absent": {"type": "string"},
          "partial": {"$ref": "#/$defs/filter"}}},
        "group": {"type": "object", "required": ["id", "parent"], "properties": {
          "id": {"$ref": "#/$defs/place"}, "parent": {"$ref": "#/$defs/place"}}}
      }
    }
  },
  "$defs": {
    "place": {"type": "string", "pattern": "^(/.*)?$"},
    "filter": {"type": "object", "additionalProperties": {"type": "array"}}
  }
})json";

}  // namespace

TypeInfo::TypeInfo(json::value its_descriptor, json::value its_schema)
    : descriptor(std::move(its_descriptor)),
      schema(std::move(its_schema)),
      id(text_at(descriptor, "id")),
      path(text_at(descriptor, "path")),
      whole_folders(text_at(descriptor, "folders") == "whole"),
      accumulates(flag_at(descriptor, "accumulates")),
      is_interim(flag_at(descriptor, "interim")),
      editable(flag_at(descriptor, "editable")) {
  static const Schema descriptors(parse_json(kDescriptorSchema));
  if (const auto problems = descriptors.problems(descriptor); !problems.empty())
    throw Error(fmt::format("the descriptor of type '{}' is wrong: {}", id, join(problems, "; ")));
  if (!is_type_id(id))
    throw Error(
        fmt::format("the type id '{}' is not a lower-case name and a version, such as note/1", id));
  if (path.starts_with('/') || contains("/" + path + "/", "/../") || path.starts_with(".crs"))
    throw Error(fmt::format("the path of type '{}' leaves the results folder: {}", id, path));
  if (schema.is_null()) return;
  if (!is_json())
    throw Error(fmt::format("type '{}' has a schema, but its media type is not JSON", id));
  try {
    validator_.emplace(schema);
  } catch (const Error& error) {
    throw Error(fmt::format("the schema of type '{}' is refused: {}", id, error.what()));
  }
}

bool TypeInfo::is_json() const {
  const std::string media_type = text_at(descriptor, "media_type");
  return media_type == "application/json" || media_type.ends_with("+json");
}

void TypeInfo::check(const Content& content, const Blobs& blobs) const {
  if (!is_json()) return;
  if (content.is_folder) throw Error("it is a folder, not JSON");
  if (content.bytes > limits::kJsonBytes)
    throw Error(
        fmt::format("it is over the limit of {} MiB for JSON", limits::kJsonBytes / limits::kMiB));
  const json::value document = parse_json(blobs.read(content), "it");
  if (!validator_) return;
  if (const auto problems = validator_->problems(document); !problems.empty())
    throw Error(join(problems, "; "));
}

json::object TypeInfo::to_json() const {
  return {{"descriptor", descriptor}, {"schema", schema}, {"plugins", json_array(plugins)}};
}

std::string_view name_of_type(std::string_view id) { return id.substr(0, id.find('/')); }

bool is_plain_name(std::string_view text) {
  return !text.empty() && text.size() <= 64 && text[0] != '-' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

bool is_type_id(std::string_view text) {
  const auto parts = split(text, '/');
  return parts.size() == 2 && std::ranges::all_of(split(parts[0], '.'), is_plain_name) &&
         !parts[1].empty() && parts[1].find_first_not_of("0123456789") == std::string_view::npos;
}

json::array to_json(const Types& types) {
  json::array array;
  for (const auto& [id, type] : types) array.push_back(type.to_json());
  return array;
}

Types types_from(const json::value& array) {
  Types types;
  if (!array.is_array()) return types;
  for (const json::value& entry : array.get_array()) {
    TypeInfo type(member(entry, "descriptor"), member(entry, "schema"));
    type.plugins = texts_at(entry, "plugins");
    types.emplace(text_at(type.descriptor, "id"), type);
  }
  return types;
}

std::string resolve_type(const Types& types, const std::string& name) {
  if (types.contains(name)) return name;
  std::vector<std::string> versions;
  std::vector<std::string> choices;
  for (const auto& [id, type] : types) {
    if (name_of_type(id) == name) versions.push_back(id);
    choices.emplace_back(contains(name, "/") ? id : name_of_type(id));
  }
  if (versions.size() == 1) return versions[0];
  if (!versions.empty())
    throw Error(
        fmt::format("type '{}' has several versions. Name one of {}.", name, join(versions, ", ")));
  throw Error(
      fmt::format("unknown type '{}'. {} `crs types` lists them.", name, suggest(name, choices)));
}

}  // namespace crs::host
