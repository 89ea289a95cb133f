// Puts a streamed reply together, as the body that its API would have sent in one piece.
#pragma once

#include <crs/toolkit/json.hpp>
#include <string_view>

namespace crs::host::model {

/// The data of each server-sent event. Throws Error for one that is not JSON.
json::array events_in(std::string_view stream);

/// The error with which the server broke off, or null.
json::value error_in(const json::array& events);

// Each throws Error when the events end before the reply does.
json::value assemble_message(const json::array& events);
json::value assemble_completion(const json::array& events);
json::value assemble_response(const json::array& events);

}  // namespace crs::host::model
