#include "registry/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "base/words.hpp"

namespace crs::host {
namespace {

json::object over_defaults(const json::value& schema, const json::object& chosen) {
  json::object options;
  for (const auto& option : object_at(schema, "properties")) {
    const json::value* value = chosen.if_contains(option.key());
    if (!value && option.value().is_object())
      value = option.value().get_object().if_contains("default");
    if (value) options[option.key()] = *value;
  }
  return options;
}

const json::value& schema_of(const PluginInfo& plugin, std::string_view name) {
  const json::object& known = object_at(plugin.options, "properties");
  if (const json::value* schema = known.if_contains(name)) return *schema;
  std::vector<std::string> names;
  for (const auto& option : known) names.emplace_back(option.key());
  throw Error(fmt::format("plugin '{0}' has no option '{1}'. {2} `crs plugins {0}` describes them.",
                          plugin.name, name, suggest(name, names)));
}

json::value value_from_text(const json::value& schema, std::string_view text) {
  const std::string type = text_at(schema, "type");
  if (type == "array" && !text.starts_with('[')) {
    json::array items;
    if (text.empty()) return items;
    for (const std::string_view item : split(text, ','))
      items.push_back(value_from_text(member(schema, "items"), trim(item)));
    return items;
  }
  boost::system::error_code error;
  json::value value = json::parse(text, error);
  return type == "string" || error ? json::value(text) : value;
}

}  // namespace

void check_options_schema(const json::value& schema) {
  if (schema.is_null()) return;
  std::vector<std::string> problems;
  try {
    // An option that is required has no default, which is no fault of the schema.
    json::value lenient = schema;
    if (lenient.is_object()) lenient.get_object().erase("required");
    problems = Schema(lenient).problems(over_defaults(schema, {}));
  } catch (const Error& error) {
    throw Error(fmt::format("its options schema is refused: {}", error.what()));
  }
  if (!problems.empty())
    throw Error("a default breaks its options schema: " + join(problems, "; "));
}

json::value option_from_text(const PluginInfo& plugin, const std::string& name,
                             const std::string& text) {
  return value_from_text(schema_of(plugin, name), text);
}

json::object options_for(const PluginInfo& plugin, const std::string& step,
                         const json::object& options) {
  json::object seen;
  for (const auto& option : options) {
    const std::vector<std::string> steps =
        texts_at(member(member(plugin.options, "properties"), option.key()), "x-steps");
    if (steps.empty() || std::ranges::count(steps, step) > 0) seen.insert(option);
  }
  return seen;
}

json::object complete_options(const PluginInfo& plugin, const json::object& chosen) {
  for (const auto& option : chosen) schema_of(plugin, option.key());
  json::object options = over_defaults(plugin.options, chosen);
  if (plugin.options.is_null()) return options;
  if (const auto problems = Schema(plugin.options).problems(options); !problems.empty())
    throw Error(
        fmt::format("wrong options for plugin '{0}': {1}. `crs plugins {0}` describes them.",
                    plugin.name, join(problems, "; ")));
  return options;
}

}  // namespace crs::host
