#include "services/model/attempt.hpp"

#include <fmt/format.h>

#include <crs/toolkit/text.hpp>

#include "services/model/http.hpp"

namespace crs::host::model {
namespace {

/// Anything shorter is a placeholder for a local server, and may well be an ordinary word.
constexpr size_t kShortestSecret = 8;

bool is_too_long(const std::string& error) {
  return contains(error, "prompt is too long") || contains(error, "context_length_exceeded") ||
         contains(error, "exceed_context_size_error") || contains(error, "maximum context length");
}

const char* advice_for(long status) {
  if (status == 401 || status == 403) return "; check the key";
  if (status == 402) return "; check the account's credit";
  if (status == 404 || status / 100 == 3) return "; check the model's name and --model-url";
  return "";
}

Attempt failed(const HttpResponse& response) {
  boost::system::error_code ignored;
  const json::value body = json::parse(response.body, ignored);
  const std::string message =
      head(valid_utf8(trim(text_at(member(body, "error"), "message", response.body))), 400);
  const long status = response.status;
  const std::string reason =
      fmt::format("the server answered {}: {}{}", status, message, advice_for(status));
  if (status == 413 || (status == 400 && is_too_long(response.body)))
    return {.reply = {{"stop", "context_full"}, {"reason", reason}}, .wait = {}};
  Attempt result = {.reply = unanswered("error", reason), .wait = retry_after(response)};
  result.is_fatal = *advice_for(status) || contains(response.body, "insufficient_quota");
  result.may_retry =
      !result.is_fatal && (status == 408 || status == 409 || status == 429 || status >= 500);
  if (const auto hint = response.headers.find("x-should-retry"); hint != response.headers.end())
    result.may_retry = hint->second == "true";
  // A gateway that gave up waiting says nothing about the server behind it.
  result.may_be_billed = status == 504;
  return result;
}

Attempt broken(const std::string& reason, bool may_be_billed) {
  return {unanswered("error", reason), may_be_billed, true, false, {}};
}

}  // namespace

json::object unanswered(const char* stop, const std::string& reason) {
  return {{"stop", stop}, {"reason", reason}, {"retry_later", true}};
}

Attempt attempt(const Endpoint& endpoint, const std::string& body, const std::atomic<bool>& stop) {
  HttpResponse response = post(endpoint.url, endpoint.provider->headers(endpoint.key), body, stop);
  if (endpoint.key.size() >= kShortestSecret)
    response.body = replace_all(std::move(response.body), endpoint.key, "[key]");
  if (response.status == 0)
    return broken(fmt::format("no reply from {}: {}", endpoint.url, response.failure),
                  response.was_sent);
  if (response.status != 200) return failed(response);
  try {
    const json::value parsed = parse_json(valid_utf8(response.body), "it");
    return {.reply = endpoint.provider->decode(parsed), .may_be_billed = true, .wait = {}};
  } catch (const Error& error) {
    return broken(fmt::format("the reply from {} is unusable: {}", endpoint.url, error.what()),
                  true);
  }
}

}  // namespace crs::host::model
