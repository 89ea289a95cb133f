#include "services/model/provider.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <set>

namespace crs::host::model {
namespace {

constexpr int64_t kDefaultOutput = 4096;
constexpr int64_t kMostOutput = 128'000;
constexpr int64_t kLeastThinking = 1024;

void require(bool condition, const char* rule) {
  if (!condition) throw Error(std::string("the model request is malformed: ") + rule);
}

std::multiset<std::string> ids_in(const json::array& items) {
  std::multiset<std::string> ids;
  for (const json::value& item : items) ids.insert(text_at(item, "id"));
  return ids;
}

void check_messages(const json::array& messages) {
  require(!messages.empty() && text_at(messages.front(), "role") == "user",
          "`messages` must start with one whose `role` is \"user\"");
  std::multiset<std::string> open_calls;
  for (const json::value& message : messages) {
    const std::string role = text_at(message, "role");
    require(role == "user" || role == "assistant", "a `role` must be \"user\" or \"assistant\"");
    require(ids_in(array_at(message, "results")) == open_calls,
            "`results` must answer exactly the `calls` of the message before");
    require(role == "assistant" || !open_calls.empty() || !text_at(message, "text").empty(),
            "a user message needs `text` or `results`");
    open_calls = ids_in(array_at(message, "calls"));
  }
  require(open_calls.empty(), "the last message has `calls` with no `results`");
}

}  // namespace

int64_t output_cap(const json::value& request) {
  return integer_at(request, "max_tokens", kDefaultOutput);
}

void check_request(const json::value& request) {
  check_messages(array_at(request, "messages"));
  for (const json::value& tool : array_at(request, "tools"))
    require(!text_at(tool, "name").empty() && text_at(member(tool, "schema"), "type") == "object",
            "a tool needs a `name`, and a `schema` whose `type` is \"object\"");
  const int64_t cap = output_cap(request);
  require(cap > 0 && cap <= kMostOutput, "`max_tokens` must be from 1 to 128000");
  const json::value& thinking = member(request, "thinking");
  const int64_t tokens = integer_at(request, "thinking");
  require(
      thinking.is_null() || thinking == "adaptive" || (tokens >= kLeastThinking && tokens < cap),
      "`thinking` must be \"adaptive\", or at least 1024 and below `max_tokens`");
}

json::value arguments_from(const json::value& sent) {
  const json::string* text = sent.if_string();
  if (!text) return sent;
  boost::system::error_code error;
  json::value parsed = json::parse(trim(*text).empty() ? "{}" : std::string_view(*text), error);
  return error ? sent : parsed;
}

json::object usage_of(int64_t input, int64_t output, int64_t cache_read, int64_t cache_write) {
  // A server's figures must not be able to refill the budget, by their sign or by overflow.
  const auto count = [](int64_t tokens) { return std::clamp<int64_t>(tokens, 0, INT32_MAX); };
  return {{"input", count(input)},
          {"output", count(output)},
          {"cache_read", count(cache_read)},
          {"cache_write", count(cache_write)}};
}

}  // namespace crs::host::model
