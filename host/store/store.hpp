// The .crs folder of a results folder: artifacts, and the tasks that made them.
#pragma once

#include <map>

#include "base/owned_fd.hpp"
#include "store/artifact.hpp"
#include "store/blobs.hpp"
#include "store/database.hpp"

namespace crs::host {

using RowsByType = std::map<std::string, std::vector<Row>>;

/// What the tasks of a step share: everything but their batches.
struct Context {
  std::string target;
  std::string step;      ///< "plugin.step"
  json::object recipe;   ///< The plugin's digest, its options and the step's facts.
  RowsByType inputs;     ///< Those consumed whole.
  json::object details;  ///< For provenance, and no part of the key.
};

struct TaskRecord {
  Row row = 0;
  Row context = 0;
  std::vector<Row> batch;
  std::string state = "running";  ///< Or "done", "failed" or "stopped".
  bool reusable = true;           ///< Whether a later run may take it, or its outputs, over.
  std::string reason;             ///< Why it failed; or if it is done, its warnings.
  double seconds = 0;             ///< Over all attempts.
  double budget = 0;              ///< The time that a timed task has completed.
  std::string metrics = "{}";
  std::string node;
  std::vector<Row> outputs;
};

class Store {
 public:
  static constexpr int64_t kFormat = 1;
  enum Access { kRead, kWrite };

  /// Writing creates the store if need be, and keeps other writers out. Throws Error when there
  /// is nothing to read, another writer has it, or its format is newer than this program.
  Store(const fs::path& results, Access access);

  static bool exists(const fs::path& results);
  static bool has_writer(const fs::path& results);

  const fs::path& results() const { return results_; }
  const fs::path& folder() const { return folder_; }
  const Blobs& blobs() const { return blobs_; }
  Database& database() { return *database_; }
  /// Changes last only once committed.
  void commit() { database_->commit(); }

  Row add(const StoredArtifact& artifact);
  StoredArtifact artifact(Row row);
  Row find(std::string_view id);

  /// The row of the context with this key, which is added if it is new.
  Row add(const Context& context);
  Context context(Row row);

  /// Inserts the task or updates it. Its outputs are added one by one.
  void save(TaskRecord& task);
  void add_output(TaskRecord& task, Row artifact);
  void forget_task(Row row);
  std::optional<TaskRecord> task(Row row);
  std::vector<TaskRecord> reusable_tasks(Row context);

  /// Named JSON documents, such as the last run's settings. Null when absent.
  json::value note(std::string_view name);
  void set_note(std::string_view name, const json::value& value);

 private:
  void lock();
  void check_format(Access access);

  fs::path results_;
  fs::path folder_;
  Blobs blobs_;
  OwnedFd lock_;
  std::optional<Database> database_;
};

json::array to_json(const std::vector<Row>& rows);
json::object to_json(const RowsByType& rows);
std::vector<Row> rows_from(const json::value& array);
RowsByType rows_by_type_from(const json::value& object);

}  // namespace crs::host
