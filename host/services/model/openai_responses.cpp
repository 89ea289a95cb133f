// OpenAI's Responses API, the only one in which its current models both reason and call tools.
#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "services/model/openai.hpp"
#include "services/model/stream.hpp"

namespace crs::host::model {
namespace {

json::object call_item(const json::value& call) {
  return {{"type", "function_call"},
          {"call_id", text_at(call, "id")},
          {"name", text_at(call, "name")},
          {"arguments", compact_json(object_at(call, "arguments"))}};
}

void add_user_items(json::array& input, const json::value& message) {
  for (const json::value& result : array_at(message, "results"))
    input.push_back({{"type", "function_call_output"},
                     {"call_id", text_at(result, "id")},
                     {"output", result_text(result)}});
  if (const std::string text = text_at(message, "text"); !text.empty())
    input.push_back({{"type", "message"}, {"role", "user"}, {"content", text}});
}

void add_assistant_items(json::array& input, const json::value& message) {
  const json::array& own = array_at(member(message, "native"), "output");
  input.insert(input.end(), own.begin(), own.end());
  if (!own.empty()) return;
  if (const std::string text = text_at(message, "text"); !text.empty())
    input.push_back({{"type", "message"}, {"role", "assistant"}, {"content", text}});
  for (const json::value& call : array_at(message, "calls")) input.push_back(call_item(call));
}

json::object encode_responses(const std::string& model, const json::value& request) {
  // The server is to keep nothing of the target, so each request carries the reasoning so far.
  json::object body = {{"model", model},
                       {"max_output_tokens", output_cap(request)},
                       {"store", false},
                       {"stream", true}};
  json::array tools;
  // Strict schemas would allow no optional argument.
  for (const json::value& tool : array_at(request, "tools"))
    tools.push_back({{"type", "function"},
                     {"name", text_at(tool, "name")},
                     {"description", text_at(tool, "description")},
                     {"parameters", member(tool, "schema")},
                     {"strict", false}});
  if (!tools.empty()) {
    body["tools"] = std::move(tools);
    if (flag_at(request, "require_call")) body["tool_choice"] = "required";
  }
  // OpenAI sends encrypted reasoning unasked. A model that cannot reason may refuse to be asked.
  if (!member(request, "thinking").is_null()) {
    body["reasoning"] = {{"effort", "medium"}};
    body["include"] = json::array{"reasoning.encrypted_content"};
  }
  if (const std::string system = text_at(request, "system"); !system.empty())
    body["instructions"] = system;
  json::array input;
  for (const json::value& message : array_at(request, "messages"))
    (text_at(message, "role") == "user" ? add_user_items : add_assistant_items)(input, message);
  body["input"] = std::move(input);
  return body;
}

/// The API refuses reasoning that it would have to look up, and reasoning that led to nothing.
bool can_go_back(const json::array& items) {
  const auto is_reasoning = [](const json::value& item) {
    return text_at(item, "type") == "reasoning";
  };
  const auto is_only_an_id = [&](const json::value& item) {
    return is_reasoning(item) && text_at(item, "encrypted_content").empty() &&
           array_at(item, "content").empty();
  };
  return !items.empty() && !is_reasoning(items.back()) &&
         std::ranges::none_of(items, is_only_an_id);
}

/// Joins one member of every part of every message.
std::string words_in(const json::array& output, const char* name) {
  std::string words;
  for (const json::value& item : output)
    if (text_at(item, "type") == "message")
      for (const json::value& part : array_at(item, "content")) words += text_at(part, name);
  return words;
}

json::object decode_items(json::array output) {
  json::array calls;
  for (json::value& item : output) {
    if (text_at(item, "type") != "function_call") continue;
    const json::value arguments = arguments_from(member(item, "arguments"));
    calls.push_back({{"id", text_at(item, "call_id")},
                     {"name", text_at(item, "name")},
                     {"arguments", arguments}});
    if (!arguments.is_object()) item.as_object()["arguments"] = "{}";
  }
  json::object message = {
      {"role", "assistant"}, {"text", words_in(output, "text")}, {"calls", std::move(calls)}};
  if (can_go_back(output)) message["native"] = {{"output", std::move(output)}};
  return message;
}

json::object decode_responses(const json::value& body) {
  if (!member(body, "output").is_array()) throw Error("it has no `output`");
  const std::string cut_by = text_at(member(body, "incomplete_details"), "reason");
  const std::string refusal = words_in(array_at(body, "output"), "refusal");
  json::object message = decode_items(array_at(body, "output"));
  json::object reply = {{"stop", message["calls"].as_array().empty() ? "done" : "calls"}};
  if (text_at(body, "status") == "incomplete") reply["stop"] = "truncated";
  if (cut_by == "content_filter" || !refusal.empty()) {
    reply["stop"] = "refused";
    reply["reason"] = "the model declined: " + (refusal.empty() ? cut_by : refusal);
  }
  reply["message"] = std::move(message);
  if (const json::value& usage = member(body, "usage"); usage.is_object())
    reply["usage"] = openai_usage(usage, "input_tokens", "output_tokens");
  return reply;
}

}  // namespace

const Provider kOpenAiResponses = openai_provider(
    "openai-responses", "/responses", encode_responses, assemble_response, decode_responses);

}  // namespace crs::host::model
