#include "results/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/csv.hpp>
#include <crs/toolkit/text.hpp>
#include <set>

#include "base/limits.hpp"
#include "results/view.hpp"

namespace crs::host {
namespace {

using Table = std::vector<std::vector<std::string>>;

/// An array of objects; or an object that gives each name its group, or its columns.
Table table_in_json(const json::value& document) {
  std::vector<json::object> rows;
  if (document.is_array())
    for (const json::value& row : document.get_array())
      rows.push_back(row.is_object() ? row.get_object()
                                     : throw Error("each label must be an object"));
  for (const auto& entry : document.is_object() ? document.get_object() : json::object()) {
    json::object& row = rows.emplace_back(json::object{{"name", entry.key()}});
    const json::object* cells = entry.value().if_object();
    cells ? row.insert(cells->begin(), cells->end()) : void(row["group"] = entry.value());
  }
  Table table(1);
  for (const json::object& row : rows)
    for (const auto& cell : row)
      if (!std::ranges::count(table[0], std::string(cell.key()))) table[0].emplace_back(cell.key());
  for (const json::value row : rows) {
    std::vector<std::string> cells;
    for (const std::string& column : table[0]) cells.push_back(cell_text(member(row, column)));
    table.push_back(std::move(cells));
  }
  return table;
}

Labels labels_in(const std::string& text) {
  if (contains(text, std::string_view("\0", 1)))
    throw Error("it is not UTF-8 text. Save it as UTF-8");
  const std::string_view start = trim(without_bom(text));
  Table table = start.starts_with('[') || start.starts_with('{')
                    ? table_in_json(parse_json(text, "it"))
                    : parse_csv(text);
  // A title above the header fills one cell.
  const auto header = std::ranges::find_if(
      table, [](const auto& row) { return std::ssize(row) - std::ranges::count(row, "") >= 2; });
  if (header == table.end()) throw Error("it needs a header with two or more columns");
  for (std::string& title : *header) title = lower(title);
  const std::vector<std::string> usual = {"source", "input", "file", "path", "name", "id"};
  const auto known = std::ranges::find_first_of(usual, *header);
  const size_t names =
      known == usual.end() ? 0 : std::ranges::find(*header, *known) - header->begin();
  Labels labels;
  for (size_t i = 0; i < header->size(); ++i)
    if (i != names && !(*header)[i].empty()) labels.columns.push_back((*header)[i]);
  for (auto row = header + 1; row != table.end(); ++row) {
    row->resize(header->size());
    if ((*row)[names].empty()) continue;
    Labels::Row& one =
        labels.rows.emplace_back(Labels::Row{replace_all((*row)[names], "\\", "/"), {}});
    for (size_t i = 0; i < header->size(); ++i) one.cells[(*header)[i]] = (*row)[i];
  }
  return labels;
}

struct Match {
  const Labels::Row* label;
  const json::value* record;
};

/// A name is a record's whole identity, or its end after a slash, or the other way round.
std::vector<Match> match(const Labels& labels, const json::array& records, const json::value& view,
                         json::array& unmatched) {
  std::multimap<std::string, std::pair<std::string, const json::value*>> by_last_part;
  for (const json::value& record : records) {
    const std::string identity = cell_text(value_at(record, text_at(view, "identity")));
    by_last_part.emplace(fs::path(identity).filename(), std::pair("/" + identity, &record));
  }
  std::vector<Match> matches;
  std::set<const json::value*> taken;
  for (const Labels::Row& row : labels.rows) {
    const std::string name = "/" + fs::path(row.name).lexically_normal().string();
    std::vector<const json::value*> found;
    for (auto [at, end] = by_last_part.equal_range(fs::path(name).filename()); at != end; ++at)
      if (at->second.first.ends_with(name) || name.ends_with(at->second.first))
        found.push_back(at->second.second);
    if (found.size() == 1 && taken.insert(found[0]).second)
      matches.push_back({&row, found[0]});
    else
      unmatched.emplace_back(row.name + (found.empty()       ? ""
                                         : found.size() == 1 ? " (labelled twice)"
                                                             : " (several records end so)"));
  }
  return matches;
}

double pairs_in(const auto& counts) {
  double pairs = 0;
  for (const auto& [key, count] : counts) pairs += count * (count - 1) / 2;
  return pairs;
}

json::object score_groups(const std::vector<Match>& matches, const json::array& records,
                          const json::value& view, const std::string& column) {
  const Groups groups(records, view);
  std::map<std::string, double> found, known;
  std::map<std::pair<std::string, std::string>, double> both;
  for (const auto& [label, record] : matches) {
    // One with no group stands alone.
    const std::string& given = label->cells.at(column);
    const std::string group = given.empty() ? "\n" + label->name : lower(given);
    ++found[groups.of(*record)], ++known[group], ++both[{groups.of(*record), group}];
  }
  const double precision = pairs_in(found) > 0 ? pairs_in(both) / pairs_in(found) : 1;
  const double recall = pairs_in(known) > 0 ? pairs_in(both) / pairs_in(known) : 1;
  return {{"column", column},
          {"found", found.size()},
          {"known", known.size()},
          {"precision", precision},
          {"recall", recall},
          {"f1", precision + recall > 0 ? 2 * precision * recall / (precision + recall) : 0}};
}

json::value confusion(const std::vector<Match>& matches, const json::value& column) {
  const auto plain = [](const std::string& text) {
    return replace_all(replace_all(lower(text), " ", "_"), "-", "_");
  };
  std::map<std::string, std::map<std::string, size_t>> counts;
  for (const auto& [label, record] : matches)
    if (const std::string& known = label->cells.at(lower(text_at(column, "title"))); !known.empty())
      ++counts[plain(known)][plain(cell_text(value_at(*record, text_at(column, "at"))))];
  return json::value_from(counts);
}

json::object score_type(const TypeInfo& type, const json::array& records, const Labels& labels) {
  json::array unmatched;
  const std::vector<Match> matches = match(labels, records, type.view(), unmatched);
  json::object score{{"type", type.id}, {"records", records.size()}, {"labelled", matches.size()}};
  score["unmatched"] = std::move(unmatched);
  std::vector<std::string> others = labels.columns;
  json::object tables;
  for (const json::value& column : array_at(type.view(), "columns"))
    if (std::erase(others, lower(text_at(column, "title"))) > 0)
      tables[text_at(column, "title")] = confusion(matches, column);
  score["confusion"] = std::move(tables);
  if (member(type.view(), "group").is_object() && !others.empty())
    score["groups"] = score_groups(matches, records, type.view(),
                                   std::ranges::count(others, "group") ? "group" : others[0]);
  return score;
}

}  // namespace

Labels read_labels(const fs::path& file) {
  try {
    if (!fs::is_regular_file(file) || fs::file_size(file) > limits::kJsonBytes)
      throw Error(
          fmt::format("it must be a file of at most {} MiB", limits::kJsonBytes / limits::kMiB));
    return labels_in(read_file(file));
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read the labels in {}: {}.", file.string(), error.what()));
  }
}

json::object score_run(Store& store, const Labels& labels) {
  const LastRun run = LastRun::load(store);
  json::value best;
  for (const auto& [id, type] : run.types) {
    if (!member(type.view(), "identity").is_string()) continue;
    json::array records;
    for (const TargetResults& target : run.targets)
      for (json::value& record : records_of(store, target, type))
        records.push_back(std::move(record));
    if (json::value score = score_type(type, records, labels);
        integer_at(score, "labelled") > integer_at(best, "labelled"))
      best = std::move(score);
  }
  if (best.is_null())
    throw Error(
        fmt::format("no label names a record of {}. The first column must name them as "
                    "`crs compare` does, or by the end of that path.",
                    store.results().string()));
  return best.as_object();
}

}  // namespace crs::host
