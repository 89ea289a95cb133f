#include "store/store.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <cstring>

#include "base/errors.hpp"
#include "base/machine.hpp"

namespace crs::host {
namespace {

constexpr const char* kTables = R"sql(
CREATE TABLE artifacts(row INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, target TEXT NOT NULL,
  type TEXT NOT NULL, digest TEXT NOT NULL, bytes INTEGER NOT NULL, folder INTEGER NOT NULL,
  labels TEXT NOT NULL, refs TEXT NOT NULL, data BLOB);
CREATE TABLE contexts(row INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, target TEXT NOT NULL,
  step TEXT NOT NULL, recipe TEXT NOT NULL, details TEXT NOT NULL, inputs TEXT NOT NULL);
CREATE TABLE tasks(row INTEGER PRIMARY KEY, context INTEGER NOT NULL, batch TEXT NOT NULL,
  state TEXT NOT NULL, reusable INTEGER NOT NULL, reason TEXT NOT NULL, seconds REAL NOT NULL,
  budget REAL NOT NULL, metrics TEXT NOT NULL, node TEXT NOT NULL);
CREATE INDEX tasks_by_context ON tasks(context);
CREATE TABLE outputs(task INTEGER NOT NULL, place INTEGER NOT NULL, artifact INTEGER NOT NULL,
  PRIMARY KEY(task, place)) WITHOUT ROWID;
CREATE TABLE files(path TEXT PRIMARY KEY, digest TEXT NOT NULL, next TEXT NOT NULL,
  artifact INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE notes(name TEXT PRIMARY KEY, value TEXT NOT NULL);
)sql";

struct flock whole_file() {
  struct flock range{};
  range.l_type = F_WRLCK;
  return range;
}

json::value parse_stored(const std::string& text) {
  try {
    return parse_json(text, "an entry");
  } catch (const Error& error) {
    throw StoreError(
        fmt::format("the index is damaged: {}. Start again with another --out", error.what()));
  }
}

TaskRecord task_from(const Query& row) {
  return {row.integer(0), row.integer(1),      rows_from(parse_stored(row.text(2))),
          row.text(3),    row.integer(4) != 0, row.text(5),
          row.number(6),  row.number(7),       row.text(8),
          row.text(9)};
}

/// The order in which inputs arrived varies from run to run, and must not change the key.
std::string key_of(const Context& context) {
  RowsByType sorted = context.inputs;
  std::erase_if(sorted, [](const auto& input) { return input.second.empty(); });
  for (auto& [type, rows] : sorted) std::ranges::sort(rows);
  return sha256(
      json::serialize(json::array{context.target, context.step, context.recipe, to_json(sorted)}));
}

}  // namespace

Store::Store(const fs::path& results, Access access)
    : results_(fs::weakly_canonical(fs::absolute(results))),
      folder_(results_ / ".crs"),
      blobs_(folder_) {
  if (access == kRead && !exists(results))
    throw Error(fmt::format("{} is not a results folder. Name the --out folder of a run.",
                            results.string()));
  if (access == kWrite) lock();
  database_.emplace(folder_ / "index.db");
  check_format(access);
  if (access == kRead) return;
  std::error_code ignored;  // What a killed run left is in nobody's way.
  fs::remove_all(folder_ / "tmp", ignored);
  for (const char* part : {"blobs", "tmp", "logs", "cache"}) fs::create_directories(folder_ / part);
  // A target's code writes below these, and what it leaves there is not for other users to run.
  for (const char* part : {"tmp", "cache"})
    fs::permissions(folder_ / part, fs::perms::owner_all, ignored);
}

bool Store::exists(const fs::path& results) {
  std::error_code ignored;
  return fs::exists(results / ".crs/index.db", ignored);
}

bool Store::has_writer(const fs::path& results) {
  const OwnedFd file(open((results / ".crs/lock").c_str(), O_RDONLY | O_CLOEXEC));
  struct flock range = whole_file();
  return fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

void Store::lock() {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (!error) lock_ = OwnedFd(open((folder_ / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (lock_.get() < 0)
    throw Error(fmt::format("cannot write to {}: {}. Choose another --out.", results_.string(),
                            error ? error.message() : std::strerror(errno)));
  struct flock range = whole_file();
  if (fcntl(lock_.get(), F_OFD_SETLK, &range) != 0)
    throw Error(fmt::format(
        "another crs is using {0}. Watch it with `crs status {0}`, or choose another --out.",
        results_.string()));
}

void Store::check_format(Access access) {
  int64_t format = 0;
  if (Query row = database_->query("PRAGMA user_version"); row.next()) format = row.integer(0);
  if (format > kFormat)
    throw Error(
        fmt::format("{} has format version {}, and this crs reads up to version {}. Upgrade crs.",
                    results_.string(), format, kFormat));
  if (access == kRead) {
    if (format == 0) throw Error(results_.string() + " holds no run yet.");
    return;
  }
  // With a write-ahead log, readers never block the writer, and a commit survives the process
  // without waiting for a disk. But it needs memory that all who open the index share.
  database_->script(is_network_folder(folder_)
                        ? "PRAGMA journal_mode=TRUNCATE; PRAGMA busy_timeout=120000"
                        : "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
                          "PRAGMA wal_autocheckpoint=16384");
  database_->script("PRAGMA cache_size=-32768");
  if (format == 0)
    database_->script(fmt::format("BEGIN; {} PRAGMA user_version={}; COMMIT", kTables, kFormat));
}

Row Store::add(const StoredArtifact& artifact) {
  const Content& content = artifact.content;
  const Bytes data{content.data ? &*content.data : nullptr};
  if (const Row row = find(artifact.id)) {
    // Making an artifact again mends a damaged copy.
    database_->change("UPDATE artifacts SET data = ?2 WHERE row = ?1 AND data IS NOT ?2", row,
                      data);
    return row;
  }
  return database_->change("INSERT INTO artifacts VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                           artifact.id, artifact.target, artifact.type, content.digest,
                           static_cast<int64_t>(content.bytes), int64_t{content.is_folder},
                           json::serialize(to_json(artifact.labels)),
                           json::serialize(to_json(artifact.references)), data);
}

StoredArtifact Store::artifact(Row row) {
  Query found = database_->query("SELECT * FROM artifacts WHERE row = ?", row);
  if (!found.next())
    throw StoreError(
        "the index is damaged: an artifact is missing. Start again with another --out");
  StoredArtifact artifact{
      found.text(1),
      found.text(2),
      found.text(3),
      pairs_from(parse_stored(found.text(7))),
      pairs_from(parse_stored(found.text(8))),
      {found.text(4), static_cast<uint64_t>(found.integer(5)), found.integer(6) != 0}};
  if (!found.is_null(9)) artifact.content.data = found.text(9);
  return artifact;
}

Row Store::find(std::string_view id) {
  Query found = database_->query("SELECT row FROM artifacts WHERE id = ?", id);
  return found.next() ? found.integer(0) : 0;
}

Row Store::add(const Context& context) {
  const std::string key = key_of(context);
  if (Query found = database_->query("SELECT row FROM contexts WHERE key = ?", key); found.next())
    return found.integer(0);
  return database_->change("INSERT INTO contexts VALUES(NULL, ?, ?, ?, ?, ?, ?)", key,
                           context.target, context.step, compact_json(context.recipe),
                           compact_json(context.details), json::serialize(to_json(context.inputs)));
}

Context Store::context(Row row) {
  Query found = database_->query("SELECT * FROM contexts WHERE row = ?", row);
  if (!found.next())
    throw StoreError("the index is damaged: a task has no step. Start again with another --out");
  return {found.text(2), found.text(3), parse_stored(found.text(4)).as_object(),
          rows_by_type_from(parse_stored(found.text(6))), parse_stored(found.text(5)).as_object()};
}

void Store::save(TaskRecord& task) {
  if (task.row == 0) {
    task.row =
        database_->change("INSERT INTO tasks VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", task.context,
                          json::serialize(to_json(task.batch)), task.state, int64_t{task.reusable},
                          task.reason, task.seconds, task.budget, task.metrics, task.node);
    return;
  }
  database_->change(
      "UPDATE tasks SET state = ?, reusable = ?, reason = ?, seconds = ?, budget = ?,"
      " metrics = ?, node = ? WHERE row = ?",
      task.state, int64_t{task.reusable}, task.reason, task.seconds, task.budget, task.metrics,
      task.node, task.row);
}

void Store::add_output(TaskRecord& task, Row artifact) {
  database_->change("INSERT INTO outputs VALUES(?, ?, ?)", task.row,
                    static_cast<int64_t>(task.outputs.size()), artifact);
  task.outputs.push_back(artifact);
}

void Store::forget_task(Row row) {
  database_->change("UPDATE tasks SET reusable = 0 WHERE row = ?", row);
}

std::optional<TaskRecord> Store::task(Row row) {
  Query found = database_->query("SELECT * FROM tasks WHERE row = ?", row);
  if (!found.next()) return std::nullopt;
  TaskRecord task = task_from(found);
  for (Query output =
           database_->query("SELECT artifact FROM outputs WHERE task = ? ORDER BY place", row);
       output.next();)
    task.outputs.push_back(output.integer(0));
  return task;
}

std::vector<TaskRecord> Store::reusable_tasks(Row context) {
  std::vector<TaskRecord> tasks;
  Query found = database_->query(
      "SELECT tasks.*, artifact FROM tasks LEFT JOIN outputs ON task = row"
      " WHERE context = ? AND reusable ORDER BY row, place",
      context);
  while (found.next()) {
    if (tasks.empty() || tasks.back().row != found.integer(0)) tasks.push_back(task_from(found));
    if (!found.is_null(10)) tasks.back().outputs.push_back(found.integer(10));
  }
  return tasks;
}

json::value Store::note(std::string_view name) {
  Query found = database_->query("SELECT value FROM notes WHERE name = ?", name);
  return found.next() ? parse_stored(found.text(0)) : json::value();
}

void Store::set_note(std::string_view name, const json::value& value) {
  database_->change("REPLACE INTO notes VALUES(?, ?)", name, compact_json(value));
}

json::array to_json(const std::vector<Row>& rows) { return json::array(rows.begin(), rows.end()); }

json::object to_json(const RowsByType& rows) {
  json::object object;
  for (const auto& [type, of_type] : rows) object[type] = to_json(of_type);
  return object;
}

RowsByType rows_by_type_from(const json::value& object) {
  RowsByType rows;
  if (!object.is_object()) return rows;
  for (const auto& entry : object.get_object()) rows[entry.key()] = rows_from(entry.value());
  return rows;
}

std::vector<Row> rows_from(const json::value& array) {
  std::vector<Row> rows;
  if (!array.is_array()) return rows;
  for (const json::value& row : array.get_array())
    if (row.is_int64()) rows.push_back(row.get_int64());
  return rows;
}

}  // namespace crs::host
