#include "services/model/stream.hpp"

#include <crs/toolkit/text.hpp>
#include <map>
#include <utility>

#include "services/model/provider.hpp"

namespace crs::host::model {
namespace {

constexpr const char* kUnfinished = "it ends before the reply does";

/// Adds the text that `piece` has under `name` to the text that `whole` has there.
void extend(json::object& whole, const json::value& piece, const char* name) {
  const json::string* more = member(piece, name).if_string();
  if (!more) return;
  json::value& text = whole[name];
  (text.is_string() ? text.get_string() : text.emplace_string()).append(*more);
}

void overwrite(json::object& whole, const json::object& news) {
  for (const auto& [name, value] : news)
    if (!value.is_null()) whole[name] = value;
}

json::array finished_blocks(std::map<int64_t, json::object> blocks) {
  json::array content;
  for (auto& [index, block] : blocks) {
    if (const json::value* input = block.if_contains("partial_json")) {
      json::value arguments = arguments_from(*input);
      block.erase("partial_json");
      block["input"] = std::move(arguments);
    }
    content.push_back(std::move(block));
  }
  return content;
}

/// The assistant's message in Chat Completions, as it grows.
class ChatMessage {
 public:
  void add(const json::value& delta) {
    for (const char* name : {"content", "refusal", "reasoning_content"})
      extend(message_, delta, name);
    for (const json::value& piece : array_at(delta, "tool_calls")) add_to_call(piece);
    for (const json::value& piece : array_at(delta, "thinking_blocks")) add_thinking(piece);
    if (const json::value& legacy = member(delta, "function_call"); legacy.is_object())
      add_to_call({{"function", legacy}});
  }

  json::object whole() const {
    json::array calls;
    for (const Call& call : calls_) calls.push_back({{"id", call.id}, {"function", call.function}});
    json::object message = message_;
    message["tool_calls"] = std::move(calls);
    message["thinking_blocks"] = thinking_blocks_;
    return message;
  }

 private:
  struct Call {
    std::string id;
    json::object function;
  };

  /// Some servers give every call the same index, so a new id starts a new call too.
  void add_to_call(const json::value& piece) {
    const std::string id = text_at(piece, "id");
    auto [place, is_new] = places_.try_emplace(integer_at(piece, "index"));
    if (is_new || (!id.empty() && id != calls_[place->second].id)) {
      place->second = calls_.size();
      calls_.push_back({id, {{"arguments", ""}}});
    }
    json::object& function = calls_[place->second].function;
    const json::value& more = member(piece, "function");
    if (const std::string name = text_at(more, "name"); !name.empty()) function["name"] = name;
    extend(function, more, "arguments");
  }

  /// A signature ends a block. LiteLLM 1.94 repeats the block's text beside it; 1.108 does not.
  void add_thinking(const json::value& piece) {
    if (text_at(piece, "type") == "redacted_thinking") {
      thinking_blocks_.push_back({{"type", "redacted_thinking"}, {"data", text_at(piece, "data")}});
      return;
    }
    const std::string text = text_at(piece, "thinking");
    const std::string signature = text_at(piece, "signature");
    if (signature.empty() || text != thought_) thought_ += text;
    if (signature.empty()) return;
    thinking_blocks_.push_back({{"type", "thinking"},
                                {"thinking", std::exchange(thought_, {})},
                                {"signature", signature}});
  }

  json::object message_;
  std::vector<Call> calls_;
  std::map<int64_t, size_t> places_;  ///< In `calls_`, by the server's index.
  json::array thinking_blocks_;
  std::string thought_;
};

}  // namespace

json::array events_in(std::string_view stream) {
  json::array events;
  std::string data;
  const auto end_event = [&] {
    if (!trim(data).empty() && trim(data) != "[DONE]")
      events.push_back(parse_json(data, "an event"));
    data.clear();
  };
  for (const std::string_view line : lines_of(without_bom(stream))) {
    if (line.empty()) end_event();
    if (line.starts_with("data:")) data.append(line.substr(5)).push_back('\n');
  }
  end_event();
  return events;
}

json::value error_in(const json::array& events) {
  for (const json::value& event : events) {
    for (const json::value* holder : {&event, &member(event, "response")}) {
      const json::value& error = member(*holder, "error");
      if (error.is_object()) return error;
      if (error.is_string()) return {{"message", error}};
    }
    if (text_at(event, "type") == "error") return event;
  }
  return nullptr;
}

json::value assemble_message(const json::array& events) {
  json::object message;
  json::object usage;
  std::map<int64_t, json::object> blocks;
  for (const json::value& event : events) {
    const std::string type = text_at(event, "type");
    const int64_t index = integer_at(event, "index");
    if (type == "message_start") {
      usage = object_at(member(event, "message"), "usage");
    } else if (type == "content_block_start") {
      blocks[index] = object_at(event, "content_block");
    } else if (type == "content_block_delta") {
      for (const char* name : {"text", "thinking", "signature", "partial_json"})
        extend(blocks[index], member(event, "delta"), name);
    } else if (type == "message_delta") {
      overwrite(message, object_at(event, "delta"));
      overwrite(usage, object_at(event, "usage"));
    } else if (type == "message_stop") {
      message["content"] = finished_blocks(std::move(blocks));
      message["usage"] = std::move(usage);
      return message;
    }
  }
  throw Error(kUnfinished);
}

json::value assemble_completion(const json::array& events) {
  ChatMessage message;
  json::object completion;
  std::string finish;
  for (const json::value& event : events) {
    overwrite(completion, {{"id", member(event, "id")}, {"usage", member(event, "usage")}});
    for (const json::value& choice : array_at(event, "choices")) {
      message.add(member(choice, "delta"));
      if (finish.empty()) finish = text_at(choice, "finish_reason");
    }
  }
  if (finish.empty()) throw Error(kUnfinished);
  completion["choices"].emplace_array().push_back(
      {{"message", message.whole()}, {"finish_reason", finish}});
  return completion;
}

/// The last event may repeat the items, but only an item's own last event has to hold all of its
/// encrypted reasoning.
json::value assemble_response(const json::array& events) {
  json::array items;
  for (const json::value& event : events) {
    const std::string type = text_at(event, "type");
    if (type == "response.output_item.done") items.push_back(member(event, "item"));
    if (type != "response.completed" && type != "response.incomplete") continue;
    json::object response = object_at(event, "response");
    if (!items.empty()) response["output"] = std::move(items);
    return response;
  }
  throw Error(kUnfinished);
}

}  // namespace crs::host::model
