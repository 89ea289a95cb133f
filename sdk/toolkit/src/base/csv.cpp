#include <algorithm>
#include <climits>
#include <crs/task.hpp>
#include <crs/toolkit/csv.hpp>
#include <crs/toolkit/text.hpp>
#include <map>
#include <optional>
#include <utility>

namespace crs {
namespace {

using Row = std::vector<std::string>;

struct Reading {
  std::vector<Row> rows;
  long stray_quotes = 0;  ///< Those inside a bare cell, which a wrong separator leaves.

  long fit() const {
    std::map<size_t, long> counts;
    long most = 0;
    for (const Row& row : rows)
      if (row.size() > 1) most = std::max(most, ++counts[row.size()]);
    return most == 0 ? LONG_MIN : most - stray_quotes;
  }
};

/// Nothing when a quote never ends.
std::optional<Reading> read_with(std::string_view text, char separator) {
  Reading reading;
  Row row;
  std::string cell;
  bool is_quoted = false;
  for (size_t at = 0; at <= text.size(); ++at) {
    const char letter = at < text.size() ? text[at] : '\n';
    if (is_quoted && text.substr(at).starts_with("\"\"")) {
      cell += text[at++];
    } else if (letter == '"' && (is_quoted || trim(cell).empty())) {
      is_quoted = !is_quoted;
    } else if (is_quoted || (letter != separator && letter != '\n' && letter != '\r')) {
      cell += letter;
      reading.stray_quotes += letter == '"';
    } else {
      row.emplace_back(trim(replace_all(std::exchange(cell, {}), "\u00a0", " ")));
      if (letter == separator) continue;
      if (!std::ranges::all_of(row, &std::string::empty)) reading.rows.push_back(row);
      row.clear();
    }
  }
  return is_quoted ? std::nullopt : std::optional(reading);
}

}  // namespace

std::vector<Row> parse_csv(std::string_view text) {
  text = without_bom(text);
  std::string separators = ",;\t";
  // Excel's way to name the separator.
  if (text.starts_with("sep=") && text.size() > 4) {
    separators = text.substr(4, 1);
    text.remove_prefix(5);
  }
  std::optional<Reading> best;
  for (const char separator : separators)
    if (auto reading = read_with(text, separator);
        reading && (!best || reading->fit() > best->fit()))
      best = std::move(reading);
  if (!best) throw Error("a cell opens a quote that never ends");
  return best->rows;
}

}  // namespace crs
