// The standard tools of agents. None reaches outside the target or the sandbox.
#pragma once

#include <crs/toolkit/agent.hpp>
#include <crs/toolkit/build.hpp>
#include <crs/toolkit/replay.hpp>
#include <crs/toolkit/triage.hpp>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace crs {

/// The target as agents see it. A cheap handle, safe to share between threads. Its members throw
/// Error with words that a model can act on.
class AgentSource {
 public:
  /// Reads the step's inputs of the types in `inputs()`.
  explicit AgentSource(const Task& task);
  /// `more`, with target/1 and an optional source-index/1.
  static std::vector<Input> inputs(std::vector<Input> more);

  /// The same, with these files changed.
  AgentSource with(Changes changes) const;

  /// For Agent::scope.
  const std::string& digest() const;
  const std::vector<std::string>& files() const;
  /// The target path of a path that a model gave. It need not exist.
  static std::string target_path(const std::string& path);
  std::string read(const std::string& path) const;
  /// Numbered lines. The range is cut to fit the file and one tool result.
  std::string excerpt(const std::string& path, int64_t first, int64_t last) const;
  /// Checks a place's `file` and `line`, and that the line holds its `quote`, if it has one.
  /// Returns "FILE:LINE".
  std::string check_place(const json::value& place) const;
  /// Checks each FILE:LINE in prose. FILE may leave out its leading folders.
  void check_places_in(const std::string& text) const;

  /// list_files, read_file, search and find_symbol, and then `more`.
  std::vector<Tool> tools(std::vector<Tool> more = {}) const;

 private:
  struct State;
  std::string find_symbol(const std::string& name) const;

  std::shared_ptr<const State> state_;
  std::shared_ptr<const Changes> changes_;
};

/// `run`: a shell command in the sandbox, with the build mounted read-only.
Tool shell_tool(const Build& build);

/// Told of each crash that try_input sees. What it returns is shown to the model.
using CrashHandler = std::function<std::string(const std::string& harness, const std::string& input,
                                               const CrashReport& report)>;

/// `try_input`: runs bytes through a harness, in a fresh sandbox.
Tool try_input_tool(const Build& build, CrashHandler on_crash);

/// `check_patch`: turns edits into a diff. What `judge` returns is shown to the model.
Tool check_patch_tool(const AgentSource& source,
                      std::function<std::string(const std::string& diff)> judge);

/// The schema of a list of edits, and the diff that such a list makes.
std::string_view edits_schema();
std::string diff_of_edits(const AgentSource& source, const json::array& edits);

// Parts of a request, already fenced.
std::string harnesses_in_words(const Build& build);
std::string bug_in_words(const Bug& bug, size_t limit = 6000);
/// The step's optional threat-model/1; empty without one.
std::string threat_model_in_words(const Task& task);

// Text that is not fenced.
std::string subject_of(const Bug& bug);
std::string input_in_words(std::string_view bytes);
std::string replay_in_words(const Replay& replay);

}  // namespace crs
