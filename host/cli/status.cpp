// crs status, crs artifacts and crs clean
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "cli/commands.hpp"
#include "cli/show.hpp"
#include "results/upkeep.hpp"
#include "ui/display.hpp"

namespace crs::host {
namespace {

void print_steps(const json::value& target) {
  const Terminal out(stdout);
  out.line(Style::kBold,
           fmt::format("\n{}, round {}", text_at(target, "target"), integer_at(target, "round")));
  std::vector<std::vector<std::string>> rows;
  for (const json::value& step : array_at(target, "steps")) {
    const bool skipped = text_at(step, "state") == "skipped";
    const auto figure = [&](const std::string& text) { return skipped ? "" : text; };
    rows.push_back({text_at(step, "name"), text_at(step, "state"),
                    figure(cell_text(member(step, "tasks"))),
                    figure(cell_text(member(step, "reused"))),
                    figure(duration_text(number_at(step, "seconds"))),
                    skipped ? text_at(step, "reason") : metrics_text(object_at(step, "metrics"))});
  }
  out.table({"Step", "State", "Tasks", "Reused", "Time", ""}, rows);
}

json::array failed_tasks(Store& store, const LastRun& last) {
  json::array failed;
  for (Query row = store.database().query("SELECT row FROM tasks WHERE state = 'failed'");
       row.next();) {
    const auto ran_it = [&](const TargetResults& target) {
      return std::ranges::count(target.tasks, row.integer(0)) > 0;
    };
    if (failed.size() >= 100 || std::ranges::none_of(last.targets, ran_it)) continue;
    const TaskRecord task = *store.task(row.integer(0));
    failed.push_back({{"task", fmt::format("t{}", task.row)},
                      {"step", store.context(task.context).step},
                      {"reason", task.reason}});
  }
  return failed;
}

std::vector<Row> listed_rows(Store& store, const LastRun& last, bool all, const std::string& type) {
  std::vector<Row> rows;
  // Which artifacts stand is known only once a run has ended.
  if (all || text_at(last.run, "state") == "running") {
    for (Query row =
             store.database().query("SELECT row FROM artifacts WHERE ?1 IN ('', type)", type);
         row.next();)
      rows.push_back(row.integer(0));
    return rows;
  }
  for (const TargetResults& target : last.targets)
    for (const auto& [id, of_type] : target.live)
      if (type.empty() || type == id) rows.insert(rows.end(), of_type.begin(), of_type.end());
  return rows;
}

}  // namespace

int status_command(const Arguments& arguments) {
  const std::string& folder = arguments.operands[0];
  Store store(folder, Store::kRead);
  LastRun last = LastRun::load(store);
  json::object& run = last.run.is_object() ? last.run.get_object() : last.run.emplace_object();
  if (Store::has_writer(folder))
    run["state"] = "running";
  else if (text_at(last.run, "state", "running") == "running")
    run["state"] = "interrupted";
  run["format"] = Store::kFormat;
  run["failed_tasks"] = failed_tasks(store, last);
  if (arguments.has("json")) return print_json(last.run);

  const Terminal out(stdout);
  out.line(Style::kBold, fmt::format("{}: {}", folder, text_at(last.run, "state")));
  if (run.contains("started"))
    out.line(Style::kPlain, fmt::format("Pipeline {}, started {}, ran {}.",
                                        text_at(member(last.run, "settings"), "pipeline"),
                                        text_at(last.run, "started"),
                                        duration_text(number_at(last.run, "seconds"))));
  for (const json::value& target : array_at(last.run, "targets")) print_steps(target);
  for (const json::value& task : array_at(last.run, "failed_tasks")) {
    out.line(Style::kBad,
             fmt::format("\n{} failed in task {}:", text_at(task, "step"), text_at(task, "task")));
    out.line(Style::kPlain,
             fmt::format("{}\nTo rerun it: crs plugin debug {} {}", trim(text_at(task, "reason")),
                         shell_quote(folder), text_at(task, "task")));
  }
  const bool is_partial = text_at(last.run, "state") != "done";
  print_summaries(summaries(store, last, folder, is_partial), last.targets.size() > 1);
  for (const std::string& line : closing_of(store, last).lines) out.line(Style::kPlain, line);
  return kExitDone;
}

int artifacts_command(const Arguments& arguments) {
  Store store(arguments.operands[0], Store::kRead);
  const LastRun last = LastRun::load(store);
  const std::string type =
      arguments.has("type") ? resolve_type(last.types, arguments.text("type")) : "";
  json::array list;
  std::vector<std::vector<std::string>> rows;
  for (const Row row : listed_rows(store, last, arguments.has("all"), type)) {
    json::object artifact = to_json(store.artifact(row));
    if (arguments.has("json"))
      list.push_back(std::move(artifact));
    else
      rows.push_back(artifact_cells(artifact));
  }
  if (arguments.has("json")) return print_json(list);
  Terminal(stdout).table({"Id", "Type", "Target", "Bytes", "Labels"}, std::move(rows));
  return kExitDone;
}

int clean_command(const Arguments& arguments) {
  const std::string& folder = arguments.operands[0];
  Store(folder, Store::kRead).commit();  // Writing would make a store of any folder.
  Store store(folder, Store::kWrite);
  const uint64_t freed = reclaim_space(store, arguments.has("caches"));
  if (arguments.has("json")) return print_json({{"freed", freed}});
  fmt::print("Freed {:.1f} MB.\n", static_cast<double>(freed) / 1e6);
  return kExitDone;
}

}  // namespace crs::host
