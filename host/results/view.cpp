#include "results/view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "base/words.hpp"

namespace crs::host {
namespace {

/// -1 for a level that the view does not have.
ptrdiff_t level_number(const json::value& view, std::string_view level) {
  const std::vector<std::string> levels = texts_at(view, "levels");
  const auto found = std::ranges::find(levels, lower(level), lower);
  return found == levels.end() ? -1 : found - levels.begin();
}

bool gates(const TypeInfo& type) { return member(type.view(), "gate").is_object(); }

std::string fill_command(std::string_view pattern, const json::value& record, const Pairs& places) {
  std::string command;
  for (size_t open = 0, close = 0; (open = pattern.find('{')) != std::string_view::npos &&
                                   (close = pattern.find('}', open)) != std::string_view::npos;) {
    const std::string name(pattern.substr(open + 1, close - open - 1));
    command.append(pattern.substr(0, open));
    command +=
        shell_quote(places.contains(name) ? places.at(name) : cell_text(value_at(record, name)));
    pattern.remove_prefix(close + 1);
  }
  return command.append(pattern);
}

std::string next_command(const json::value& summary, const json::array& records,
                         const Pairs& places) {
  for (const json::value& choice : array_at(summary, "next"))
    for (const json::value& record : records)
      if (matches(record, object_at(summary, "where")) &&
          matches(record, object_at(choice, "where")))
        return fill_command(text_at(choice, "command"), record, places);
  return {};
}

void drop_empty_columns(Summary& summary) {
  for (size_t i = summary.headings.size(); i-- > 0;) {
    if (std::ranges::any_of(summary.rows, [&](const auto& row) { return !row[i].empty(); }))
      continue;
    summary.headings.erase(summary.headings.begin() + static_cast<ptrdiff_t>(i));
    for (auto& row : summary.rows) row.erase(row.begin() + static_cast<ptrdiff_t>(i));
  }
}

Summary summarise(Store& store, const TargetResults& target, const TypeInfo& type,
                  const fs::path& results, bool is_partial) {
  const json::value& wanted = member(type.view(), "summary");
  Summary summary{target.name, target.folder, text_at(wanted, "title", type.id),
                  text_at(wanted, "empty", "None.")};
  if (is_partial) summary.empty = text_at(wanted, "empty_if_partial", summary.empty);
  const json::array& columns = array_at(type.view(), "columns");
  for (const json::value& column : columns) summary.headings.push_back(text_at(column, "title"));
  const json::array records = records_of(store, target, type);
  for (const json::value& record : records) {
    if (!matches(record, object_at(wanted, "where"))) continue;
    auto& row = summary.rows.emplace_back();
    for (const json::value& column : columns)
      row.push_back(cell_text(value_at(record, text_at(column, "at"))));
  }
  drop_empty_columns(summary);
  const fs::path folder = target.folder.empty() ? results : results / target.folder;
  summary.next = next_command(wanted, records, {{"results", folder}, {"target", target.origin}});
  return summary;
}

}  // namespace

json::array records_of(Store& store, const TargetResults& target, const TypeInfo& type) {
  json::array records;
  const auto rows = target.live.find(type.id);
  if (rows == target.live.end() || !type.is_json()) return records;
  const std::string pointer = text_at(type.view(), "records");
  for (const Row row : rows->second) {
    json::value document = parse_json(store.blobs().read(store.artifact(row).content), type.id);
    boost::system::error_code absent;
    json::value* found = document.find_pointer(pointer, absent);
    if (!member(type.view(), "records").is_string())
      records.push_back(std::move(document));
    else if (found && found->is_array())
      for (json::value& record : found->get_array()) records.push_back(std::move(record));
  }
  return records;
}

const json::value& value_at(const json::value& record, std::string_view pointer) {
  static const json::value null;
  boost::system::error_code absent;
  const json::value* found = record.find_pointer(pointer, absent);
  return found ? *found : null;
}

std::string cell_text(const json::value& value) {
  if (value.is_null()) return {};
  if (value.is_string()) return std::string(value.get_string());
  if (!value.is_array()) return compact_json(value);
  std::vector<std::string> items;
  for (const json::value& item : value.get_array()) items.push_back(cell_text(item));
  return join(items, ", ");
}

bool matches(const json::value& record, const json::object& filter) {
  return std::all_of(filter.begin(), filter.end(), [&](const json::key_value_pair& condition) {
    const json::array& allowed = condition.value().as_array();
    return std::find(allowed.begin(), allowed.end(), value_at(record, condition.key())) !=
           allowed.end();
  });
}

Groups::Groups(const json::array& records, const json::value& view)
    : id_place_(text_at(member(view, "group"), "id")) {
  const std::string place = text_at(member(view, "group"), "parent");
  for (const json::value& record : records)
    if (!place.empty() && !cell_text(value_at(record, place)).empty())
      parents_[cell_text(value_at(record, id_place_))] = cell_text(value_at(record, place));
}

std::string Groups::of(const json::value& record) const {
  std::string id = cell_text(value_at(record, id_place_));
  // The count guards against a loop.
  for (size_t steps = 0; steps < 64 && parents_.contains(id); ++steps) id = parents_.at(id);
  return id;
}

json::object Summary::to_json() const {
  json::array table;
  for (const auto& row : rows) table.push_back(json_array(row));
  return {{"target", target},
          {"title", title},
          {"columns", json_array(headings)},
          {"rows", table},
          {"next", next}};
}

std::vector<Summary> summaries(Store& store, const LastRun& run, const fs::path& results,
                               bool is_partial) {
  std::vector<Summary> list;
  for (const TargetResults& target : run.targets)
    for (const auto& [id, type] : run.types)
      if (member(type.view(), "summary").is_object() && target.live.contains(id))
        list.push_back(summarise(store, target, type, results, is_partial));
  return list;
}

Closing closing_of(Store& store, const LastRun& run) {
  Closing closing;
  for (const TargetResults& target : run.targets)
    for (const auto& [id, type] : run.types) {
      const json::value& wanted = member(type.view(), "closing");
      if (!wanted.is_object()) continue;
      const std::string prefix = run.targets.size() > 1 ? target.name + ": " : "";
      const json::array records = records_of(store, target, type);
      if (const std::string absent = text_at(wanted, "absent"); records.empty() && !absent.empty())
        closing.lines.push_back(prefix + absent);
      for (const json::value& record : records) {
        if (const auto* lines = value_at(record, text_at(wanted, "lines")).if_array())
          for (const json::value& line : *lines) closing.lines.push_back(prefix + cell_text(line));
        closing.is_partial |=
            member(wanted, "partial").is_object() && matches(record, object_at(wanted, "partial"));
      }
    }
  return closing;
}

void check_gate_level(const Types& types, const std::string& level) {
  std::vector<std::string> levels;
  for (const auto& [id, type] : types) {
    if (!gates(type)) continue;
    if (level_number(type.view(), level) >= 0) return;
    for (const std::string& known : texts_at(type.view(), "levels")) levels.push_back(lower(known));
  }
  if (levels.empty())
    throw Error("--fail-on has nothing to go by: this pipeline makes no ranked results.");
  throw Error(fmt::format("unknown level '{}' for --fail-on. {}", level, suggest(level, levels)));
}

size_t count_gated(Store& store, const LastRun& run, const std::string& level) {
  size_t count = 0;
  for (const auto& [id, type] : run.types) {
    const ptrdiff_t threshold = level_number(type.view(), level);
    if (!gates(type) || threshold < 0) continue;
    for (const TargetResults& target : run.targets)
      for (const json::value& record : records_of(store, target, type))
        if (matches(record, object_at(type.view(), "gate")) &&
            level_number(type.view(), cell_text(value_at(record, text_at(type.view(), "rank")))) >=
                threshold)
          ++count;
  }
  return count;
}

}  // namespace crs::host
