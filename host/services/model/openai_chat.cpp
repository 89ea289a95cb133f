// OpenAI's Chat Completions API, which most other servers speak too.
#include <crs/toolkit/text.hpp>

#include "services/model/openai.hpp"
#include "services/model/stream.hpp"

namespace crs::host::model {
namespace {

void add_user(json::array& encoded, const json::value& message) {
  for (const json::value& result : array_at(message, "results"))
    encoded.push_back({{"role", "tool"},
                       {"tool_call_id", text_at(result, "id")},
                       {"content", result_text(result)}});
  if (const std::string text = text_at(message, "text"); !text.empty())
    encoded.push_back({{"role", "user"}, {"content", text}});
}

/// Malformed arguments go back as {}, because some servers parse the history and fail on them.
void add_assistant(json::array& encoded, const json::value& message) {
  json::object turn = {{"role", "assistant"}, {"content", text_at(message, "text")}};
  json::array calls;
  for (const json::value& call : array_at(message, "calls"))
    calls.push_back({{"id", text_at(call, "id")},
                     {"type", "function"},
                     {"function",
                      {{"name", text_at(call, "name")},
                       {"arguments", compact_json(object_at(call, "arguments"))}}}});
  if (!calls.empty()) turn["tool_calls"] = std::move(calls);
  for (const char* name : {"reasoning_content", "thinking_blocks"})
    if (const json::value& own = member(member(message, "native"), name); !own.is_null())
      turn[name] = own;
  encoded.push_back(std::move(turn));
}

json::object encode_with(const char* cap_name, const std::string& model,
                         const json::value& request) {
  json::object body = {{"model", model}, {cap_name, output_cap(request)}, {"stream", true}};
  body["stream_options"] = {{"include_usage", true}};
  json::array tools;
  for (const json::value& tool : array_at(request, "tools"))
    tools.push_back({{"type", "function"},
                     {"function",
                      {{"name", text_at(tool, "name")},
                       {"description", text_at(tool, "description")},
                       {"parameters", member(tool, "schema")}}}});
  if (!tools.empty()) {
    body["tools"] = std::move(tools);
    if (flag_at(request, "require_call")) body["tool_choice"] = "required";
  }
  if (!member(request, "thinking").is_null()) body["reasoning_effort"] = "medium";
  json::array messages;
  if (const std::string system = text_at(request, "system"); !system.empty())
    messages.push_back({{"role", "system"}, {"content", system}});
  for (const json::value& message : array_at(request, "messages"))
    (text_at(message, "role") == "user" ? add_user : add_assistant)(messages, message);
  body["messages"] = std::move(messages);
  return body;
}

json::object encode_chat(const std::string& model, const json::value& request) {
  return encode_with("max_completion_tokens", model, request);
}

json::object encode_legacy(const std::string& model, const json::value& request) {
  return encode_with("max_tokens", model, request);
}

/// Claude caches only up to a mark, which LiteLLM passes on. The marks stand where anthropic.cpp
/// puts them: after the system prompt, and after each of the last two turns of the user.
json::object encode_for_litellm(const std::string& model, const json::value& request) {
  json::object body = encode_chat(model, request);
  json::array& messages = body["messages"].as_array();
  int marks = 2;
  for (size_t i = messages.size(); i-- > 0;) {
    const std::string role = text_at(messages[i], "role");
    const bool ends_turn = role != "assistant" && (i + 1 == messages.size() ||
                                                   text_at(messages[i + 1], "role") == "assistant");
    // LiteLLM would put words of its own in place of "", into a turn that is signed.
    if (messages[i].at("content") == "" && member(messages[i], "tool_calls").is_array())
      messages[i].at("content") = nullptr;
    if (role == "system" || (ends_turn && marks-- > 0))
      messages[i].as_object()["cache_control"] = {{"type", "ephemeral"}};
  }
  return body;
}

json::object decode_call(const std::string& id, const json::value& function) {
  return {{"id", id},
          {"name", text_at(function, "name")},
          {"arguments", arguments_from(member(function, "arguments"))}};
}

json::object decode_choice(const json::value& message, const std::string& reply_id) {
  json::array calls;
  for (const json::value& call : array_at(message, "tool_calls")) {
    std::string id = text_at(call, "id");
    if (id.empty()) id = "call_" + sha256(reply_id + std::to_string(calls.size())).substr(0, 16);
    calls.push_back(decode_call(id, member(call, "function")));
  }
  if (const json::value& legacy = member(message, "function_call"); legacy.is_object())
    calls.push_back(decode_call("call_" + sha256(reply_id).substr(0, 16), legacy));
  json::object decoded = {
      {"role", "assistant"}, {"text", text_at(message, "content")}, {"calls", std::move(calls)}};
  // Servers that send the model's thoughts this way want them back between tool calls.
  if (const json::array& blocks = array_at(message, "thinking_blocks"); !blocks.empty())
    decoded["native"].emplace_object()["thinking_blocks"] = blocks;
  else if (const std::string thoughts = text_at(message, "reasoning_content"); !thoughts.empty())
    decoded["native"] = {{"reasoning_content", thoughts}};
  return decoded;
}

json::object decode_chat(const json::value& body) {
  const json::array& choices = array_at(body, "choices");
  if (choices.empty() || !member(choices.front(), "message").is_object())
    throw Error("it has no `choices` with a `message`");
  const json::value& raw = member(choices.front(), "message");
  const std::string finish = text_at(choices.front(), "finish_reason");
  const std::string refusal = text_at(raw, "refusal");
  json::object message = decode_choice(raw, text_at(body, "id"));
  json::object reply = {{"stop", message["calls"].as_array().empty() ? "done" : "calls"}};
  if (finish == "length") reply["stop"] = "truncated";
  if (finish == "content_filter" || !refusal.empty()) {
    reply["stop"] = "refused";
    reply["reason"] = "the model declined: " + (refusal.empty() ? finish : refusal);
  }
  reply["message"] = std::move(message);
  if (const json::value& usage = member(body, "usage"); usage.is_object())
    reply["usage"] = openai_usage(usage, "prompt_tokens", "completion_tokens");
  return reply;
}

constexpr Provider provider(std::string_view name, decltype(Provider::encode) encoder) {
  return openai_provider(name, "/chat/completions", encoder, assemble_completion, decode_chat);
}

}  // namespace

const Provider kOpenAi = provider("openai", encode_chat);
const Provider kOpenAiLegacy = provider("openai-legacy", encode_legacy);
const Provider kLiteLlm = provider("litellm", encode_for_litellm);

}  // namespace crs::host::model
