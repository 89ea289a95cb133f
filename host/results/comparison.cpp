#include "results/comparison.hpp"

#include <fmt/format.h>

#include <set>

#include "results/view.hpp"

namespace crs::host {
namespace {

struct Record {
  std::vector<std::string> cells;
  std::string group;
};

using Records = std::map<std::string, Record>;

void add_records(Records& records, const json::array& list, const json::value& view,
                 const std::string& prefix) {
  const json::value& group = member(view, "group");
  const auto text = [](const json::value& record, const json::value& places, const char* name) {
    return cell_text(value_at(record, text_at(places, name)));
  };
  const Groups groups(list, view);
  std::map<std::string, size_t> repeats;
  for (const json::value& record : list) {
    std::string identity = prefix + text(record, view, "identity");
    if (const size_t count = ++repeats[identity]; count > 1)
      identity += fmt::format(" ({})", count);
    Record& entry = records[identity];
    for (const json::value& column : array_at(view, "columns"))
      entry.cells.push_back(text(record, column, "at"));
    if (group.is_object()) entry.group = prefix + groups.of(record);
  }
}

Records records_by_identity(Store& store, const LastRun& run, const TypeInfo& type) {
  Records records;
  for (const TargetResults& target : run.targets)
    add_records(records, records_of(store, target, type), type.view(),
                target.folder.empty() ? "" : target.folder + ": ");
  return records;
}

json::array only_in(const Records& these, const Records& those) {
  json::array identities;
  for (const auto& [identity, record] : these)
    if (!those.contains(identity)) identities.emplace_back(identity);
  return identities;
}

json::array changes(const Records& first, const Records& second, const json::array& columns) {
  json::array list;
  for (const auto& [identity, before] : first) {
    const auto after = second.find(identity);
    for (size_t i = 0; after != second.end() && i < columns.size(); ++i)
      if (before.cells[i] != after->second.cells[i])
        list.push_back({{"identity", identity},
                        {"column", text_at(columns[i], "title")},
                        {"first", before.cells[i]},
                        {"second", after->second.cells[i]}});
  }
  return list;
}

/// The groups of `these` whose members are in several groups of `those`.
json::array divided(const Records& these, const Records& those) {
  std::map<std::string, std::map<std::string, size_t>> spread;
  for (const auto& [identity, record] : these)
    if (const auto other = those.find(identity); other != those.end())
      ++spread[record.group][other->second.group];
  json::array list;
  for (const auto& [group, parts] : spread)
    if (parts.size() > 1) list.push_back({{"group", group}, {"parts", json::value_from(parts)}});
  return list;
}

size_t count_groups(const Records& records) {
  std::set<std::string> groups;
  for (const auto& [identity, record] : records) groups.insert(record.group);
  return groups.size();
}

json::object compare_records(const Records& first, const Records& second, const TypeInfo& type) {
  json::object result{{"type", type.id},
                      {"first", first.size()},
                      {"second", second.size()},
                      {"only_first", only_in(first, second)},
                      {"only_second", only_in(second, first)},
                      {"changes", changes(first, second, array_at(type.view(), "columns"))}};
  if (member(type.view(), "group").is_object())
    result["groups"] = {{"first", count_groups(first)},
                        {"second", count_groups(second)},
                        {"split", divided(first, second)},
                        {"merged", divided(second, first)}};
  return result;
}

void add_step_times(json::object& steps, const LastRun& run, const char* side) {
  for (const json::value& target : array_at(run.run, "targets")) {
    for (const json::value& step : array_at(target, "steps")) {
      if (integer_at(step, "tasks") == 0) continue;
      json::value& entry = steps.emplace(text_at(step, "name"), json::object()).first->value();
      entry.get_object()[side] = number_at(entry, side) + number_at(step, "seconds");
    }
  }
}

}  // namespace

json::object compare_runs(Store& first, Store& second) {
  const LastRun runs[] = {LastRun::load(first), LastRun::load(second)};
  Types types = runs[0].types;
  types.insert(runs[1].types.begin(), runs[1].types.end());
  json::array compared;
  for (const auto& [id, type] : types) {
    if (!member(type.view(), "identity").is_string()) continue;
    const Records before = records_by_identity(first, runs[0], type);
    const Records after = records_by_identity(second, runs[1], type);
    if (!before.empty() || !after.empty()) compared.push_back(compare_records(before, after, type));
  }
  json::object steps;
  add_step_times(steps, runs[0], "first");
  add_step_times(steps, runs[1], "second");
  return {{"types", compared}, {"seconds", steps}};
}

}  // namespace crs::host
