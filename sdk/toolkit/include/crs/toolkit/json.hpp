// Boost.JSON with forgiving readers, for documents whose members may be absent.
#pragma once

#include <boost/json.hpp>
#include <crs/task.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace crs {

namespace json = boost::json;

/// Throws Error, naming `what` and the line. Skips a byte order mark; allows 128 levels.
json::value parse_json(std::string_view text, std::string_view what = "the JSON");
json::value parse_json(const Artifact& artifact);

/// Indented and ending in a newline, with plain decimals, and U+FFFD for bytes that are not UTF-8.
std::string pretty_json(const json::value& value);
/// The same on one line, with no newline.
std::string compact_json(const json::value& value);

/// The member, or null when `value` is no object or lacks it.
const json::value& member(const json::value& value, std::string_view name);

// Each gives the fallback, or an empty result, for a member that is absent or of another kind.
std::string text_at(const json::value& value, std::string_view name,
                    std::string_view fallback = {});
int64_t integer_at(const json::value& value, std::string_view name, int64_t fallback = 0);
double number_at(const json::value& value, std::string_view name, double fallback = 0);
bool flag_at(const json::value& value, std::string_view name, bool fallback = false);
const json::array& array_at(const json::value& value, std::string_view name);
const json::object& object_at(const json::value& value, std::string_view name);
std::vector<std::string> texts_at(const json::value& value, std::string_view name);

json::array json_array(const std::vector<std::string>& texts);

/// The plugin's options as an object.
json::value options_of(const Task& task);

}  // namespace crs
