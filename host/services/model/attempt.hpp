// One try at a call, and what its outcome means for the next.
#pragma once

#include <atomic>
#include <crs/toolkit/json.hpp>
#include <optional>
#include <string>

#include "services/model/endpoints.hpp"

namespace crs::host::model {

struct Attempt {
  json::object reply;
  bool may_be_billed = false;
  bool may_retry = false;
  /// The server may have done all the work, and the reply did not arrive.
  bool is_lost = false;
  /// The model does not let a tool call be forced.
  bool rejects_tool_choice = false;
  /// No call to this endpoint can work: its key, its account or its model's name is wrong.
  bool is_fatal = false;
  std::optional<double> wait = {};  ///< Seconds that the server asked for.
};

/// The key is in no part of the result, even when the server repeats it.
Attempt attempt(const Endpoint& endpoint, const std::string& body, const std::atomic<bool>& stop);

/// A reply without a message, which a later run should ask for again.
json::object unanswered(const char* stop, const std::string& reason);

}  // namespace crs::host::model
