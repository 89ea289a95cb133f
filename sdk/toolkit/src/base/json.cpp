#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <crs/toolkit/json.hpp>
#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

class Writer {
 public:
  explicit Writer(bool indented) : indented_(indented) {}

  std::string text(const json::value& value) && {
    write(value, 0);
    return std::move(out_);
  }

 private:
  void write(const json::value& value, size_t depth) {
    if (const auto* object = value.if_object()) {
      write_items(*object, "{}", depth, [&](const json::key_value_pair& item) {
        quote(item.key());
        out_ += indented_ ? ": " : ":";
        write(item.value(), depth + 1);
      });
    } else if (const auto* array = value.if_array()) {
      write_items(*array, "[]", depth, [&](const json::value& item) { write(item, depth + 1); });
    } else if (const auto* string = value.if_string()) {
      quote(*string);
    } else if (const double* number = value.if_double()) {
      out_ += std::isfinite(*number) ? fmt::format("{}", *number) : "null";
    } else if (const int64_t* integer = value.if_int64()) {
      out_ += fmt::format_int(*integer).c_str();
    } else {
      out_ += value.is_null() ? "null" : json::serialize(value);
    }
  }

  void write_items(const auto& items, const char* brackets, size_t depth, const auto& write_item) {
    out_ += brackets[0];
    for (const auto& item : items) {
      if (&item != &*items.begin()) out_ += ',';
      new_line(depth + 1);
      write_item(item);
    }
    if (!items.empty()) new_line(depth);
    out_ += brackets[1];
  }

  void new_line(size_t depth) {
    if (indented_) out_.append("\n").append(2 * depth, ' ');
  }

  void quote(std::string_view text) {
    // Nearly every string needs no escape, and a serializer for each would be most of the work.
    if (std::all_of(text.begin(), text.end(), is_plain))
      out_.append(1, '"').append(text).append(1, '"');
    else
      out_ += json::serialize(json::string_view(valid_utf8(text)));
  }

  static bool is_plain(char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  }

  bool indented_;
  std::string out_;
};

}  // namespace

json::value parse_json(std::string_view text, std::string_view what) {
  text = without_bom(text);
  json::parse_options options;
  options.max_depth = 128;
  json::stream_parser parser({}, options);
  boost::system::error_code error;
  const size_t used = parser.write(text, error);
  if (!error) parser.finish(error);
  if (!error) return parser.release();
  const auto line = std::ranges::count(text.substr(0, used), '\n') + 1;
  throw Error(fmt::format("{} is not valid JSON at line {}: {}", what, line, error.message()));
}

json::value parse_json(const Artifact& artifact) {
  return parse_json(artifact.read(), artifact.type() + " " + artifact.id());
}

std::string pretty_json(const json::value& value) { return Writer(true).text(value) + "\n"; }
std::string compact_json(const json::value& value) { return Writer(false).text(value); }

const json::value& member(const json::value& value, std::string_view name) {
  static const json::value null;
  const json::value* found = value.is_object() ? value.get_object().if_contains(name) : nullptr;
  return found ? *found : null;
}

std::string text_at(const json::value& value, std::string_view name, std::string_view fallback) {
  const json::string* text = member(value, name).if_string();
  return std::string(text ? std::string_view(*text) : fallback);
}

int64_t integer_at(const json::value& value, std::string_view name, int64_t fallback) {
  boost::system::error_code error;
  const auto number = member(value, name).to_number<int64_t>(error);
  return error ? fallback : number;
}

double number_at(const json::value& value, std::string_view name, double fallback) {
  const json::value& number = member(value, name);
  return number.is_number() ? number.to_number<double>() : fallback;
}

bool flag_at(const json::value& value, std::string_view name, bool fallback) {
  const bool* flag = member(value, name).if_bool();
  return flag ? *flag : fallback;
}

const json::array& array_at(const json::value& value, std::string_view name) {
  static const json::array empty;
  const json::array* array = member(value, name).if_array();
  return array ? *array : empty;
}

const json::object& object_at(const json::value& value, std::string_view name) {
  static const json::object empty;
  const json::object* object = member(value, name).if_object();
  return object ? *object : empty;
}

std::vector<std::string> texts_at(const json::value& value, std::string_view name) {
  std::vector<std::string> texts;
  for (const json::value& item : array_at(value, name))
    if (item.is_string()) texts.emplace_back(item.get_string());
  return texts;
}

json::array json_array(const std::vector<std::string>& texts) {
  json::array array;
  for (const std::string& text : texts) array.emplace_back(text);
  return array;
}

json::value options_of(const Task& task) { return parse_json(task.options(), "the options"); }

}  // namespace crs
