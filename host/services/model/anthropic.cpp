// Anthropic's Messages API.
#include <crs/toolkit/text.hpp>

#include "services/model/provider.hpp"
#include "services/model/stream.hpp"

namespace crs::host::model {
namespace {

std::vector<std::string> headers(const std::string& key) {
  std::vector<std::string> lines = {"anthropic-version: 2023-06-01"};
  if (!key.empty()) lines.push_back("x-api-key: " + key);
  return lines;
}

json::object text_block(const std::string& text) { return {{"type", "text"}, {"text", text}}; }

json::array user_blocks(const json::value& message) {
  json::array blocks;
  for (const json::value& result : array_at(message, "results"))
    blocks.push_back({{"type", "tool_result"},
                      {"tool_use_id", text_at(result, "id")},
                      {"content", text_at(result, "text")},
                      {"is_error", flag_at(result, "error")}});
  if (const std::string text = text_at(message, "text"); !text.empty())
    blocks.push_back(text_block(text));
  return blocks;
}

/// Thinking is signed, so the provider's own blocks go back as they came.
json::array assistant_blocks(const json::value& message) {
  json::array blocks = array_at(member(message, "native"), "content");
  if (!blocks.empty()) return blocks;
  const std::string text = text_at(message, "text");
  if (!trim(text).empty()) blocks.push_back(text_block(text));
  for (const json::value& call : array_at(message, "calls"))
    blocks.push_back({{"type", "tool_use"},
                      {"id", text_at(call, "id")},
                      {"name", text_at(call, "name")},
                      {"input", object_at(call, "arguments")}});
  if (blocks.empty()) blocks.push_back(text_block("(no reply)"));
  return blocks;
}

void mark_for_cache(json::value& block) {
  block.as_object()["cache_control"] = {{"type", "ephemeral"}};
}

/// The last user turn writes the cache, and the one before it finds what the last call wrote.
json::array encode_messages(const json::array& messages) {
  json::array encoded(messages.size());
  int marks = 2;
  for (size_t i = messages.size(); i-- > 0;) {
    const bool is_user = text_at(messages[i], "role") == "user";
    json::array blocks = is_user ? user_blocks(messages[i]) : assistant_blocks(messages[i]);
    if (is_user && marks-- > 0) mark_for_cache(blocks.back());
    encoded[i] = {{"role", is_user ? "user" : "assistant"}, {"content", std::move(blocks)}};
  }
  return encoded;
}

json::object encode_messages(const std::string& model, const json::value& request) {
  json::object body = {{"model", model}, {"max_tokens", output_cap(request)}, {"stream", true}};
  json::array tools;
  for (const json::value& tool : array_at(request, "tools"))
    tools.push_back({{"name", text_at(tool, "name")},
                     {"description", text_at(tool, "description")},
                     {"input_schema", member(tool, "schema")}});
  const json::value& thinking = member(request, "thinking");
  if (!tools.empty()) {
    body["tools"] = std::move(tools);
    // The API refuses to force a call from a model that thinks.
    if (flag_at(request, "require_call") && thinking.is_null())
      body["tool_choice"] = {{"type", "any"}};
  }
  if (const std::string system = text_at(request, "system"); !system.empty())
    mark_for_cache(body["system"].emplace_array().emplace_back(text_block(system)));
  if (thinking.is_string()) body["thinking"] = {{"type", "adaptive"}};
  if (thinking.is_number()) body["thinking"] = {{"type", "enabled"}, {"budget_tokens", thinking}};
  body["messages"] = encode_messages(array_at(request, "messages"));
  return body;
}

json::object decode_blocks(const json::array& content) {
  std::string text;
  json::array calls;
  json::array native;
  for (json::value block : content) {
    const std::string type = text_at(block, "type");
    // The API sends empty text blocks, but does not take them back.
    if (type.empty() || (type == "text" && trim(text_at(block, "text")).empty())) continue;
    if (type == "text") text += text_at(block, "text");
    if (type == "tool_use") {
      const json::value input = member(block, "input");
      calls.push_back(
          {{"id", text_at(block, "id")}, {"name", text_at(block, "name")}, {"arguments", input}});
      if (!input.is_object()) block.as_object()["input"].emplace_object();
    }
    native.push_back(std::move(block));
  }
  return {{"role", "assistant"},
          {"text", text},
          {"calls", std::move(calls)},
          {"native", {{"content", std::move(native)}}}};
}

std::string_view decode_stop(const std::string& reason, bool has_calls) {
  if (reason == "refusal") return "refused";
  if (reason == "max_tokens") return "truncated";
  if (reason == "model_context_window_exceeded") return "context_full";
  if (has_calls) return "calls";
  return reason == "pause_turn" ? "paused" : "done";
}

json::object decode_messages(const json::value& body) {
  if (!member(body, "content").is_array()) throw Error("it has no `content`");
  json::object message = decode_blocks(array_at(body, "content"));
  const bool has_calls = !message["calls"].as_array().empty();
  json::object reply = {{"stop", decode_stop(text_at(body, "stop_reason"), has_calls)},
                        {"message", std::move(message)}};
  if (reply["stop"] == "refused") {
    const json::value& details = member(body, "stop_details");
    reply["reason"] = trim("the model declined (" + text_at(details, "category", "no category") +
                           ") " + text_at(details, "explanation"));
  }
  if (const json::value& usage = member(body, "usage"); usage.is_object())
    reply["usage"] = usage_of(integer_at(usage, "input_tokens"), integer_at(usage, "output_tokens"),
                              integer_at(usage, "cache_read_input_tokens"),
                              integer_at(usage, "cache_creation_input_tokens"));
  return reply;
}

}  // namespace

const Provider kAnthropic = {"anthropic",          "ANTHROPIC_API_KEY",
                             "ANTHROPIC_BASE_URL", "https://api.anthropic.com",
                             "/v1/messages",       headers,
                             encode_messages,      assemble_message,
                             decode_messages};

}  // namespace crs::host::model
