// Streams that are slow, silent, cut short or broken off, and the ways in which servers differ.
#include "services/model/stream.hpp"

#include "model/service_fixture.hpp"

using namespace crs;
using namespace crs::test;

namespace {

std::string script_with(std::string_view turn) {
  return fmt::format(R"({{"conversations": [{{"turns": [{}]}}]}})", turn);
}

/// The message that a Chat Completions stream with these deltas adds up to.
json::value message_from(std::string_view deltas) {
  json::array events;
  const json::value parsed = parse_json(deltas);
  for (const json::value& delta : parsed.as_array())
    events.emplace_back(json::object{{"choices", json::array(1, json::object{{"delta", delta}})}});
  events.push_back(parse_json(R"({"choices": [{"finish_reason": "stop"}]})"));
  return host::model::assemble_completion(events).at_pointer("/choices/0/message");
}

}  // namespace

TEST_CASE("a reply may take longer than the limit on silence") {
  Served run("openai", script_with(R"({"text": "One piece after another.", "seconds": 3.5})"));
  run.settings.silence = 3;
  CHECK(text_at(member(run.ask(question("?")), "message"), "text") == "One piece after another.");
  CHECK(run.server.requests().size() == 1);
}

TEST_CASE("a server that falls silent is asked once more, and no more") {
  Served run("anthropic", script_with(R"({"text": "Well", "always": "stall"})"));
  run.settings.silence = 1;
  CHECK_CONTAINS(text_at(run.ask(question("?")), "reason"), "silent for 1 s");
  CHECK(run.figure("retries") == 1);
}

TEST_CASE("a stream that ends early or breaks off is no reply") {
  const std::string provider = GENERATE("anthropic", "openai", "openai-responses");
  Served run(provider, script_with(R"({"text": "All of it.", "faults": [
    "cut", {"in_stream": "overloaded_error"}]})"));
  CHECK(text_at(member(run.ask(question("?")), "message"), "text") == "All of it.");
  CHECK(run.figure("retries") == 2);
  CHECK(run.figure("assumed") > 0);
}

TEST_CASE("an error in a stream means what it would have meant before the stream") {
  const std::string provider = GENERATE("anthropic", "openai", "openai-responses");
  Served run(provider, R"({"conversations": [
    {"when": ["long"], "turns": [{"always": {"in_stream": "context_length_exceeded"}}]},
    {"when": ["policy"], "turns": [{"always": {"in_stream": "cyber_policy"}}]},
    {"turns": [{"always": {"in_stream": "insufficient_quota", "message": "Pay first."}}]}]})");
  CHECK(text_at(run.ask(question("long")), "stop") == "context_full");
  CHECK(text_at(run.ask(question("policy")), "stop") == "refused");
  for (const char* text : {"a", "b"})
    CHECK_CONTAINS(text_at(run.ask(question(text)), "reason"), "Pay first.; check the account");
  CHECK(run.server.requests().size() == 3);
}

TEST_CASE("a server that cannot stream is understood") {
  const std::string provider = GENERATE("anthropic", "openai", "openai-responses");
  Served run(provider, script_with(R"({"text": "In one piece.", "whole": true})"));
  CHECK(text_at(member(run.ask(question("?")), "message"), "text") == "In one piece.");
}

TEST_CASE("events may have comments, CRLF, several lines of data and no last line") {
  CHECK(host::model::events_in(": busy\r\n\r\nevent: a\r\ndata:[1,\r\ndata: 2]\r\n\r\n"
                               "data: [DONE]\n\ndata: 3") == parse_json("[[1, 2], 3]").as_array());
  CHECK_THROWS_AS(host::model::events_in("data: {\n\n"), Error);
}

TEST_CASE("calls are kept apart by their index, or else by their id") {
  const json::value message = message_from(R"([
    {"tool_calls": [{"index": 0, "id": "a", "function": {"name": "look", "arguments": "[1"}},
                    {"index": 1, "id": "b", "function": {"name": "look", "arguments": "[2"}}]},
    {"tool_calls": [{"index": 0, "function": {"arguments": "]"}},
                    {"index": 1, "id": "b", "function": {"arguments": "]"}}]},
    {"tool_calls": [{"id": "c", "function": {"name": "look", "arguments": "[3]"}}]}])");
  std::string all;
  for (const json::value& call : array_at(message, "tool_calls"))
    all += text_at(call, "id") + text_at(member(call, "function"), "arguments");
  CHECK(all == "a[1]b[2]c[3]");
}

TEST_CASE("a thinking block is the same whether or not its signature repeats the text") {
  const json::value message = message_from(R"([
    {"thinking_blocks": [{"type": "thinking", "thinking": "On"}]},
    {"thinking_blocks": [{"type": "thinking", "thinking": "e."}]},
    {"thinking_blocks": [{"type": "thinking", "thinking": "One.", "signature": "s"}]},
    {"thinking_blocks": [{"type": "redacted_thinking", "data": "d", "index": 1}]},
    {"thinking_blocks": [{"type": "thinking", "thinking": "Two."}]},
    {"thinking_blocks": [{"type": "thinking", "thinking": "", "signature": "t"}]}])");
  CHECK(member(message, "thinking_blocks") == parse_json(R"([
    {"type": "thinking", "thinking": "One.", "signature": "s"},
    {"type": "redacted_thinking", "data": "d"},
    {"type": "thinking", "thinking": "Two.", "signature": "t"}])"));
}
