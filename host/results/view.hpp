// Records in JSON artifacts, as their type's view describes them.
#pragma once

#include "results/last_run.hpp"

namespace crs::host {

/// The records of all of a target's artifacts of one type.
json::array records_of(Store& store, const TargetResults& target, const TypeInfo& type);

/// Null when there is nothing at the pointer.
const json::value& value_at(const json::value& record, std::string_view pointer);
/// For a table: a string as it is, a list with commas, nothing as "".
std::string cell_text(const json::value& value);
bool matches(const json::value& record, const json::object& filter);

/// Records belong together as the view's `group` says.
class Groups {
 public:
  Groups(const json::array& records, const json::value& view);
  /// The id of the record that its parents lead to.
  std::string of(const json::value& record) const;

 private:
  std::string id_place_;
  Pairs parents_;
};

/// What a run ends with, for one target and type.
struct Summary {
  std::string target;
  std::string folder;
  std::string title;
  std::string empty;  ///< What to say when there are no rows.
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows;
  std::string next;  ///< A shell command, or empty.

  json::object to_json() const;
};

/// `results` is the folder as the user named it.
std::vector<Summary> summaries(Store& store, const LastRun& run, const fs::path& results,
                               bool is_partial);

/// What the types say under the tables, about how far the results go.
struct Closing {
  std::vector<std::string> lines;
  bool is_partial = false;  ///< A record says that the run did not do its job.
};

Closing closing_of(Store& store, const LastRun& run);

/// Throws Error unless a type can fail a run at this level.
void check_gate_level(const Types& types, const std::string& level);
/// How many records count against `--fail-on level`.
size_t count_gated(Store& store, const LastRun& run, const std::string& level);

}  // namespace crs::host
