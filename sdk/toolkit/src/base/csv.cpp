#include <algorithm>
#include <crs/task.hpp>
#include <crs/toolkit/csv.hpp>
#include <crs/toolkit/text.hpp>
#include <map>
#include <optional>
#include <utility>

namespace crs {
namespace {

using Row = std::vector<std::string>;

/// Nothing when a quote never ends.
std::optional<std::vector<Row>> rows_of(std::string_view text, char separator) {
  std::vector<Row> rows;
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
    } else {
      row.emplace_back(trim(replace_all(std::exchange(cell, {}), "\u00a0", " ")));
      if (letter == separator) continue;
      if (!std::ranges::all_of(row, &std::string::empty)) rows.push_back(row);
      row.clear();
    }
  }
  return is_quoted ? std::nullopt : std::optional(rows);
}

size_t rows_of_usual_width(const std::vector<Row>& rows) {
  std::map<size_t, size_t> counts;
  size_t most = 0;
  for (const Row& row : rows)
    if (row.size() > 1) most = std::max(most, ++counts[row.size()]);
  return most;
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
  std::optional<std::vector<Row>> best;
  for (const char separator : separators)
    if (auto rows = rows_of(text, separator);
        rows && (!best || rows_of_usual_width(*rows) > rows_of_usual_width(*best)))
      best = std::move(rows);
  if (!best) throw Error("a cell opens a quote that never ends");
  return *best;
}

}  // namespace crs
