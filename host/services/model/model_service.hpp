// The coordinator's side of crs.model/1.
#pragma once

#include <crs/toolkit/files.hpp>
#include <crs/toolkit/json.hpp>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace crs::host {

/// The --model flags, as typed.
struct ModelSettings {
  std::vector<std::string> models;  ///< Each "[PLUGIN[.STEP]=]PROVIDER:NAME".
  std::string url;
  std::string key_file;
  uint64_t budget = 0;     ///< Tokens. 0 means no limit.
  unsigned calls = 4;      ///< At one time.
  unsigned silence = 600;  ///< Seconds that a server may send nothing.
  bool replay = false;     ///< Answer from recordings alone.
};

/// Every member is safe to call from several threads.
class ModelService {
 public:
  /// Keeps its recordings in `folder`. Throws Error for wrong settings or a missing key.
  ModelService(const ModelSettings& settings, const fs::path& folder);
  ~ModelService();

  /// "provider:name" for a step such as "plugin.step"; empty when it has no model.
  std::string name_for(const std::string& step) const;

  /// Throws Error when a --model flag names a plugin or step that is not among `steps`.
  void check_steps(const std::vector<std::string>& steps) const;

  /// Blocks until the reply. Throws Error for a malformed request, and after stop().
  json::value complete(const std::string& step, const json::value& request);

  /// Each step's figures by name, such as {"plugin.step": {"tokens": 12, "calls": 1}}.
  json::object usage() const;

  /// Makes the calls under way return at once.
  void stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace crs::host
