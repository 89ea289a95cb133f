#pragma once

#include <atomic>
#include <crs/toolkit/json.hpp>

namespace crs::host {

/// Whoever shows a run to the user. docs/cli.md gives the JSON.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Something happened; its member "event" says what.
  virtual void event(const json::object& event) = 0;
  /// Whether to tell of each task once it is committed.
  virtual bool wants_tasks() const { return false; }
  /// The state of every target, several times a second.
  virtual void progress(const json::array& targets) = 0;
  /// Called on a thread of its own. Throws Error when there is nobody to ask, or on `cancelled`.
  virtual std::string ask(const std::string& question, const std::atomic<bool>& cancelled) = 0;
};

}  // namespace crs::host
