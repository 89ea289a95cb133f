#include "results/upkeep.hpp"

#include <unordered_set>

#include "results/last_run.hpp"

namespace crs::host {
namespace {

void link_folder(const fs::path& from, const fs::path& to) {
  fs::create_directories(to);
  for (const auto& entry : fs::directory_iterator(from)) {
    const fs::path copy = to / entry.path().filename();
    std::error_code other_device;
    if (entry.is_symlink()) {
      fs::copy_symlink(entry, copy);
    } else if (entry.is_directory()) {
      link_folder(entry, copy);
    } else if (fs::create_hard_link(entry, copy, other_device); other_device) {
      fs::copy_file(entry, copy);
      fs::last_write_time(copy, entry.last_write_time());
    }
  }
}

uint64_t bytes_below(const fs::path& folder) {
  uint64_t bytes = 0;
  for (const std::string& name : files_below(folder)) bytes += fs::file_size(folder / name);
  return bytes;
}

/// Marks, in temporary tables, the last run's tasks and every artifact that they can reach.
class Marker {
 public:
  explicit Marker(Store& store) : store_(store), database_(store.database()) {
    database_.script(
        "CREATE TEMP TABLE kept_tasks(row INTEGER PRIMARY KEY);"
        "CREATE TEMP TABLE kept_artifacts(row INTEGER PRIMARY KEY)");
  }

  void keep(const RowsByType& rows) {
    for (const auto& [type, of_type] : rows) keep(of_type);
  }

  void keep_task(Row row) {
    const std::optional<TaskRecord> task = store_.task(row);
    if (!task) return;
    database_.change("INSERT OR IGNORE INTO kept_tasks VALUES(?)", row);
    keep(task->batch);
    keep(task->outputs);
    if (contexts_.insert(task->context).second) keep(store_.context(task->context).inputs);
  }

 private:
  void keep(std::vector<Row> rows) {
    while (!rows.empty()) {
      const Row row = rows.back();
      rows.pop_back();
      if (row == 0 || !artifacts_.insert(row).second) continue;
      database_.change("INSERT INTO kept_artifacts VALUES(?)", row);
      for (const auto& [name, id] : store_.artifact(row).references)
        rows.push_back(store_.find(id));
    }
  }

  Store& store_;
  Database& database_;
  std::unordered_set<Row> artifacts_;
  std::unordered_set<Row> contexts_;
};

void forget_unused(Store& store, const LastRun& last) {
  Marker marker(store);
  for (const TargetResults& target : last.targets) {
    marker.keep(target.live);
    for (const Row task : target.tasks) marker.keep_task(task);
  }
  const json::value inherited = store.note(notes::kInherited);
  for (const auto& target : object_at(inherited, "given"))
    marker.keep(rows_by_type_from(target.value()));
  store.database().script(
      "DELETE FROM tasks WHERE row NOT IN kept_tasks; DELETE FROM outputs WHERE task NOT IN "
      "kept_tasks;"
      "DELETE FROM contexts WHERE row NOT IN (SELECT context FROM tasks);"
      "DELETE FROM artifacts WHERE row NOT IN kept_artifacts");
  store.commit();
}

void remove_unlisted_blobs(Store& store) {
  std::unordered_set<std::string> listed;
  for (Query row =
           store.database().query("SELECT digest, folder FROM artifacts WHERE data IS NULL");
       row.next();)
    listed.insert(store.blobs().path({row.text(0), 0, row.integer(1) != 0}));
  for (const auto& entry : fs::directory_iterator(store.folder() / "blobs"))
    if (!listed.contains(entry.path())) fs::remove_all(entry);
}

}  // namespace

void copy_store(Store& from, const fs::path& to, const json::value& inherited) {
  const fs::path folder = to / ".crs";
  fs::remove_all(folder);
  fs::create_directories(folder);
  from.database().query("VACUUM INTO ?", (folder / "copy.db").native()).next();
  link_folder(from.folder() / "blobs", folder / "blobs");
  for (const char* part : {"cache", "model"})
    if (fs::exists(from.folder() / part)) copy_folder(from.folder() / part, folder / part);
  {
    Database copy(folder / "copy.db");
    copy.change("DELETE FROM files");
    copy.change("REPLACE INTO notes VALUES(?, ?)", notes::kInherited, compact_json(inherited));
    copy.commit();
  }
  fs::rename(folder / "copy.db", folder / "index.db");
}

uint64_t reclaim_space(Store& store, bool caches) {
  const uint64_t before = bytes_below(store.folder());
  // A run that was cut short has not said what it needs, so all that is listed stays.
  const LastRun last = LastRun::load(store);
  const std::string state = text_at(last.run, "state");
  if (state == "done" || state == "partial") forget_unused(store, last);
  remove_unlisted_blobs(store);
  if (caches) fs::remove_all(store.folder() / "cache");
  store.database().script("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
  return before - std::min(before, bytes_below(store.folder()));
}

}  // namespace crs::host
