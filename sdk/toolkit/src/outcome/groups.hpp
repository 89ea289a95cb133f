#pragma once

#include <crs/toolkit/json.hpp>
#include <crs/toolkit/triage.hpp>
#include <map>
#include <string>
#include <vector>

namespace crs {

/// The reproduced bugs of a TRIAGE.json, for moving inputs between them. Bugs go by finding id and
/// inputs by artifact id. Each input keeps its one record.
class Groups {
 public:
  explicit Groups(json::value triage);

  /// In rank order, then in the order they were split off.
  const std::vector<std::string>& ids() const { return ids_; }
  /// Empty for a bug that was merged into another, or that is not one of these.
  std::vector<std::string> inputs(const std::string& id) const;
  std::vector<std::string> inputs_but(const std::string& id,
                                      const std::vector<std::string>& others) const;
  /// Whether the input that the bug's record describes is among these.
  bool holds_example(const std::string& id, const std::vector<std::string>& inputs) const;

  /// The input that shows the bug: the minimised one, or else that of its record.
  std::string shown_by(const std::string& id);
  /// Drops the crash of the input that showed it until now.
  void show_by(const std::string& id, const std::string& input);

  void move(const std::vector<std::string>& inputs, const std::string& from, const std::string& to);
  void merge(const std::string& id, const std::string& into);
  /// Makes a new bug of some inputs, and returns its id. `fault` holds members for its record.
  std::string split(const std::string& id, const std::vector<std::string>& inputs,
                    const json::object& fault);

  /// Only the ids and inputs may be asked for afterwards.
  json::object take_triage();

 private:
  json::object& record(const std::string& id);
  const std::string& example(const std::string& id) const;
  void make_duplicate(const std::string& id, const std::string& of);

  json::object triage_;
  std::map<std::string, size_t> positions_;
  std::vector<std::string> ids_;
  std::map<std::string, std::vector<BugInput>> members_;
  bool changed_ = false;
};

}  // namespace crs
