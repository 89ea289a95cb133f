// Translates between the requests and replies of sdk/model-service.md and each provider's own.
#pragma once

#include <crs/toolkit/json.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace crs::host::model {

struct Provider {
  std::string_view name;
  const char* key_variable;
  const char* url_variable;
  std::string_view default_url;
  std::string_view path;  ///< Appended to the base URL.
  std::vector<std::string> (*headers)(const std::string& key);
  json::object (*encode)(const std::string& model, const json::value& request);
  /// Makes one body of a stream's events.
  json::value (*assemble)(const json::array& events);
  /// Gives `stop`, `message` and `usage`. Throws Error for a body that is no reply.
  json::object (*decode)(const json::value& body);
};

extern const Provider kAnthropic;
extern const Provider kOpenAiResponses;
/// Chat Completions, as are the two below.
extern const Provider kOpenAi;
/// For servers that know the output cap only by its old name, max_tokens.
extern const Provider kOpenAiLegacy;
/// Also marks what Claude is to cache, which other servers may refuse.
extern const Provider kLiteLlm;

/// Throws Error, naming the member that is wrong.
void check_request(const json::value& request);

/// The most tokens that the reply to a request may have.
int64_t output_cap(const json::value& request);

/// Parses a call's arguments. Text that is not JSON stays as it is, for the caller to object to.
json::value arguments_from(const json::value& sent);

/// A reply's `usage`. `input` leaves out what was read from the cache or written to it.
json::object usage_of(int64_t input, int64_t output, int64_t cache_read, int64_t cache_write);

}  // namespace crs::host::model
