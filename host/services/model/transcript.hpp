// A conversation's recording: one line of JSON for each call, appended as it is answered.
#pragma once

#include <crs/toolkit/files.hpp>
#include <crs/toolkit/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace crs::host::model {

/// A line holds only the messages that its call added, so a file grows with the conversation and
/// not with its square. Its `key` hashes all messages so far, and `after` is the key it continues.
class Transcript {
 public:
  /// Reads what is recorded of the conversation that `request`, which must outlive it, is part of.
  Transcript(const fs::path& folder, const std::string& model, const json::value& request);

  /// The recorded reply, with `followed_by` when the recording goes on from there.
  std::optional<json::object> recall() const;

  /// The reply is on disk when this returns.
  void record(const json::object& reply) const;

 private:
  const json::value* line_with(const char* name, const std::string& key) const;

  const json::value& request_;
  json::object opening_;
  std::vector<std::string> keys_;  ///< By the number of messages covered, less one.
  fs::path path_;
  json::array lines_;
};

}  // namespace crs::host::model
