#include "services/model/attempt.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "services/model/http.hpp"
#include "services/model/stream.hpp"

namespace crs::host::model {
namespace {

/// Anything shorter is a placeholder for a local server, and may well be an ordinary word.
constexpr size_t kShortestSecret = 8;

std::string without_key(std::string text, const std::string& key) {
  return key.size() >= kShortestSecret ? replace_all(std::move(text), key, "[key]") : text;
}

/// A proxy wraps the provider's error in its own, so the signs are looked for in all of the text.
bool has_any(const std::string& error, std::initializer_list<std::string_view> signs) {
  return std::ranges::any_of(signs, [&](std::string_view sign) { return contains(error, sign); });
}

bool is_too_long(const std::string& error) {
  return has_any(error, {"prompt is too long", "context_length_exceeded",
                         "exceed_context_size_error", "maximum context length"});
}

/// These come as 400 or 429, like faults that concern one call or that pass.
bool is_out_of_credit(const std::string& error) {
  return has_any(error, {"credit balance is too low", "insufficient_quota", "spend_limit_reached",
                         "billing_error", "budget_exceeded"});
}

bool is_against_policy(const std::string& error) {
  return has_any(error, {"cyber_policy", "bio_policy", "policy_violation"});
}

/// Not empty for a fault that every other call would meet too.
const char* advice_for(long status, const std::string& error) {
  if (status == 402 || is_out_of_credit(error)) return "; check the account's credit";
  if (status == 401 || status == 403) return "; check the key";
  if (status == 404 || status / 100 == 3) return "; check the model's name and --model-url";
  if (status == 400 && contains(error, "/v1/responses"))
    return "; choose the model as openai-responses:NAME";
  return "";
}

std::string message_of(const json::value& error, const std::string& whole) {
  return head(valid_utf8(trim(text_at(error, "message", whole))), 400);
}

/// What an error means. `error` is all its text, and `words` tell it to the user.
Attempt rejected(long status, const std::string& error, const std::string& words) {
  if (status == 413 || (status == 400 && is_too_long(error)))
    return {.reply = {{"stop", "context_full"}, {"reason", words}}};
  if (is_against_policy(error)) return {.reply = {{"stop", "refused"}, {"reason", words}}};
  const std::string advice = advice_for(status, error);
  const bool may_pass = status == 408 || status == 409 || status == 429 || status >= 500;
  return {.reply = unanswered("error", words + advice),
          .may_retry = advice.empty() && may_pass,
          .rejects_tool_choice = status == 400 && contains(error, "tool_choice"),
          .is_fatal = !advice.empty()};
}

Attempt failed(const HttpResponse& response) {
  boost::system::error_code ignored;
  const json::value body = json::parse(response.body, ignored);
  Attempt result = rejected(response.status, response.body,
                            fmt::format("the server answered {}: {}", response.status,
                                        message_of(member(body, "error"), response.body)));
  result.wait = retry_after(response);
  if (const auto hint = response.headers.find("x-should-retry"); hint != response.headers.end())
    result.may_retry = !result.is_fatal && hint->second == "true";
  // A gateway that gave up waiting says nothing about the server behind it.
  result.may_be_billed = result.is_lost = response.status == 504;
  return result;
}

/// An error in a stream has no status, so it is given the one that it would have had.
Attempt broke_off(const json::value& error) {
  const std::string text = compact_json(error);
  const bool is_ours = is_too_long(text) || has_any(text, {"invalid_request", "invalid_prompt"});
  Attempt result =
      rejected(is_ours ? 400 : 500, text, "the server broke off: " + message_of(error, text));
  result.may_be_billed = true;
  return result;
}

Attempt broken(const std::string& reason, bool was_sent) {
  return {.reply = unanswered("error", reason),
          .may_be_billed = was_sent,
          .may_retry = true,
          .is_lost = was_sent};
}

/// Throws Error for a body that is no reply. A server that cannot stream sends one JSON object.
Attempt answered(const Endpoint& endpoint, const std::string& body) {
  const bool is_whole = trim(body).starts_with('{');
  const json::array events = is_whole ? json::array(1, parse_json(body, "it")) : events_in(body);
  if (const json::value error = error_in(events); !error.is_null()) return broke_off(error);
  const json::value whole = is_whole ? events.front() : endpoint.provider->assemble(events);
  // The key may have come in several pieces.
  const json::value safe = parse_json(without_key(compact_json(whole), endpoint.key), "it");
  return {.reply = endpoint.provider->decode(safe), .may_be_billed = true};
}

}  // namespace

json::object unanswered(const char* stop, const std::string& reason) {
  return {{"stop", stop}, {"reason", reason}, {"retry_later", true}};
}

Attempt attempt(const Endpoint& endpoint, const std::string& body, const std::atomic<bool>& stop) {
  HttpResponse response =
      post(endpoint.url, endpoint.provider->headers(endpoint.key), body, endpoint.silence, stop);
  response.body = without_key(std::move(response.body), endpoint.key);
  if (response.status == 0)
    return broken(fmt::format("no reply from {}: {}", endpoint.url, response.failure),
                  response.was_sent);
  if (response.status != 200) return failed(response);
  try {
    return answered(endpoint, valid_utf8(response.body));
  } catch (const Error& error) {
    return broken(fmt::format("the reply from {} is unusable: {}", endpoint.url, error.what()),
                  true);
  }
}

}  // namespace crs::host::model
