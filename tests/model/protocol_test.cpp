#include <random>

#include "model/service_fixture.hpp"
#include "services/model/provider.hpp"

using namespace crs;
using namespace crs::test;

TEST_CASE("a conversation with tools keeps to each API's rules") {
  const std::string provider = GENERATE("anthropic", "openai", "openai-legacy", "openai-responses");
  Served run(provider, R"({"conversations": [{"turns": [
    {"text": "Looking.", "calls": [["look", {"at": 1}], ["look", "{\"at\": "]]},
    {"calls": [["look", {"at": 3}]]}, {"text": "Done."}]}]})");
  json::object request = question("What is there?");
  request["require_call"] = true;
  const json::value first = run.ask(request);
  CHECK(text_at(first, "stop") == "calls");
  const json::array& calls = array_at(member(first, "message"), "calls");
  REQUIRE(calls.size() == 2);
  CHECK(integer_at(member(calls[0], "arguments"), "at") == 1);
  CHECK(text_at(calls[1], "arguments") == "{\"at\": ");

  request = continued(request, first, "a tree");
  request["max_tokens"] = 2000;
  request["thinking"] = 1024;
  request = continued(request, run.ask(request), "a house");
  request["thinking"] = "adaptive";
  const json::value last = run.ask(request);
  CHECK(text_at(last, "stop") == "done");
  CHECK(text_at(member(last, "message"), "text") == "Done.");
  CHECK(run.figure("calls") == 3);
  CHECK(run.figure("tokens") == run.server.tokens_billed());
  CHECK(run.figure("cached") == 3 * 7);

  const json::array sent = run.server.requests();
  CHECK(!member(member(sent.front(), "body"), "tool_choice").is_null());
  const json::value& body = member(sent.back(), "body");
  const char* cap = provider == "openai"             ? "max_completion_tokens"
                    : provider == "openai-responses" ? "max_output_tokens"
                                                     : "max_tokens";
  CHECK(integer_at(body, cap) == 2000);
  if (provider != "anthropic") return;
  for (const char* place : {"/system/0", "/messages/2/content/1", "/messages/4/content/0"})
    CHECK(member(body.at_pointer(place), "cache_control").is_object());
}

TEST_CASE("the scripted server refuses an edited history and lost thinking") {
  Served run("anthropic", R"({"conversations": [{"turns": [{"calls": [["look", {}]]}]}]})");
  const json::value reply = run.ask(question("one"));
  CHECK_CONTAINS(text_at(run.ask(continued(question("two"), reply, "x")), "reason"), "signature");
  json::value stripped = reply;
  stripped.at("message").as_object().erase("native");
  CHECK_CONTAINS(text_at(run.ask(continued(question("one"), stripped, "x")), "reason"),
                 "lost thinking");
}

TEST_CASE("reasoning goes back with the calls that it led to, and never alone") {
  Served run("openai-responses", R"({"conversations": [
    {"when": ["mute"], "turns": [{}]}, {"turns": [{"calls": [["look", {}]]}]}]})");
  json::object request = continued(question("mute"), run.ask(question("mute")), "");
  request["messages"].as_array().back().as_object()["text"] = "Well?";
  CHECK(text_at(run.ask(request), "stop") == "done");

  json::value reply = run.ask(question("one"));
  CHECK(text_at(run.ask(continued(question("one"), reply, "x")), "stop") == "calls");
  CHECK(run.server.requests().back().at_pointer("/body/input/1/type") == "reasoning");
  reply.at("message").as_object().erase("native");
  CHECK_CONTAINS(text_at(run.ask(continued(question("one"), reply, "x")), "reason"),
                 "lost reasoning");
}

TEST_CASE("a model that refuses a forced call is asked without the force") {
  const std::string provider = GENERATE("anthropic", "openai", "openai-responses");
  Served run(provider,
             R"({"always_thinks": true, "conversations": [{"turns": [{"text": "Hm."}]}]})");
  json::object request = question("?");
  request["require_call"] = true;
  CHECK(text_at(run.ask(request), "stop") == "done");
  CHECK(flag_at(run.ask(request), "replayed"));
  CHECK(run.server.requests().size() == 2);
  CHECK(run.figure("tokens") == run.server.tokens_billed());
}

TEST_CASE("for LiteLLM, the system prompt and the user's last two turns are marked for the cache") {
  Served run("litellm",
             R"({"conversations": [{"turns": [{"calls": [["look", {}], ["look", {}]]}]}]})");
  json::object request = question("?");
  for (int turn = 0; turn < 3; ++turn) request = continued(request, run.ask(request), "x");
  std::string marks;
  const json::value last = run.server.requests().back();
  for (const json::value& message : array_at(member(last, "body"), "messages"))
    marks += text_at(message, "role").substr(0, 1) +
             (member(message, "cache_control").is_object() ? "*" : "");
  CHECK(marks == "s*uatt*att*");
}

TEST_CASE("an account without credit ends the model's work, whatever the status") {
  const char* fault = GENERATE(R"("status": 400, "message": "Your credit balance is too low.")",
                               R"("status": 429, "message": "enforced_spend_limit_reached")");
  Served run("anthropic",
             fmt::format(R"({{"conversations": [{{"turns": [{{"always": {{{}}}}}]}}]}})", fault));
  for (const char* text : {"a", "b"})
    CHECK_CONTAINS(text_at(run.ask(question(text)), "reason"), "check the account's credit");
  CHECK(run.server.requests().size() == 1);
}

TEST_CASE("every stop reason has a name of its own") {
  const std::string provider = GENERATE("anthropic", "openai", "openai-responses");
  Served run(provider, R"({"conversations": [
    {"when": ["cut"], "turns": [{"stop": "truncated", "calls": [["look", {}]]}]},
    {"when": ["decline"], "turns": [{"stop": "refused"}]},
    {"when": ["pause"], "turns": [{"stop": "paused", "text": "Wait."}]},
    {"when": ["fill"], "turns": [{"stop": "context_full"}]},
    {"when": ["novel"], "turns": [{"stop": "unheard_of", "text": "Hm."}]},
    {"when": ["long"], "turns": [{"always": {"status": 400, "message": "prompt is too long"}}]}]})");
  const auto stop_for = [&](const char* text) { return text_at(run.ask(question(text)), "stop"); };
  CHECK(stop_for("cut") == "truncated");
  CHECK(stop_for("novel") == "done");
  CHECK(stop_for("long") == "context_full");
  CHECK(stop_for("pause") == (provider == "anthropic" ? "paused" : "done"));
  CHECK(stop_for("fill") == (provider == "anthropic" ? "context_full" : "truncated"));
  const json::value refusal = run.ask(question("decline"));
  CHECK(text_at(refusal, "stop") == "refused");
  CHECK_CONTAINS(text_at(refusal, "reason"), "Not this.");
  CHECK(!flag_at(refusal, "retry_later"));
  CHECK(run.figure("refused") == 1);
  CHECK(run.server.requests().size() == 6);
}

TEST_CASE("passing faults are retried, after the wait that the server asks for") {
  const std::string provider = GENERATE("anthropic", "openai");
  Served run(provider, R"({"conversations": [{"turns": [{"text": "At last.", "faults": [
    "drop", {"status": 500}, {"status": 429, "headers": {"retry-after": "1"}},
    {"status": 529, "headers": {"retry-after-ms": "1", "retry-after": "9999"}},
    {"status": 400, "headers": {"x-should-retry": "true",
                                "retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}}]}]}]})");
  CHECK(text_at(member(run.ask(question("?")), "message"), "text") == "At last.");
  const json::array sent = run.server.requests();
  REQUIRE(sent.size() == 6);
  CHECK(number_at(sent[1], "time") - number_at(sent[0], "time") >= 0.375);
  CHECK(number_at(sent[3], "time") - number_at(sent[2], "time") >= 1);
  CHECK(run.figure("retries") == 5);
  // The dropped call may have been billed.
  CHECK(run.figure("assumed") >= run.server.tokens_billed());
  CHECK(run.figure("tokens") == run.figure("assumed") + run.server.tokens_billed());
}

TEST_CASE("a call is charged for two lost replies at most") {
  Served run("openai", R"({"conversations": [{"turns": [{"always": "garbage"}]}]})");
  CHECK_CONTAINS(text_at(run.ask(question("?")), "reason"), "unusable");
  CHECK(run.server.requests().size() == 2);
}

TEST_CASE("lasting faults are not retried, and a later run is told to try again") {
  const char* fault =
      GENERATE(R"({"status": 400})", R"({"status": 307, "headers": {"location": "/v1/messages"}})",
               R"({"status": 500, "headers": {"x-should-retry": "false"}})",
               R"({"status": 429, "headers": {"retry-after": "3600"}})",
               R"({"status": 429, "message": "insufficient_quota"})");
  Served run("openai",
             fmt::format(R"({{"conversations": [{{"turns": [{{"always": {}}}]}}]}})", fault));
  const json::value reply = run.ask(question("?"));
  CHECK(text_at(reply, "stop") == "error");
  CHECK(flag_at(reply, "retry_later"));
  CHECK(run.server.requests().size() == 1);
  CHECK(run.figure("tokens") == 0);
}

TEST_CASE("a server that stays down is given up on") {
  Served run("anthropic", R"({"conversations": [{"turns": [
    {"always": {"status": 529, "headers": {"retry-after": "0"}}}]}]})");
  for (const char* text : {"a", "b", "c", "d", "e"})
    CHECK_CONTAINS(text_at(run.ask(question(text)), "reason"), "529");
  CHECK(run.server.requests().size() == 3 * 6);
}

TEST_CASE("a malformed request is refused before anything is sent") {
  Served run("openai", R"({"conversations": []})");
  for (
      const char* request :
      {R"({})", R"({"messages": [{"role": "assistant", "text": "a"}]})",
       R"({"messages": [{"role": "user"}]})",
       R"({"messages": [{"role": "user", "results": [{"id": "1"}]}]})",
       R"({"messages": [{"role": "user", "text": "a"}, {"role": "assistant", "calls": [{"id": "1"}]}]})",
       R"({"messages": [{"role": "user", "text": "a"}], "max_tokens": -1})",
       R"({"messages": [{"role": "user", "text": "a"}], "thinking": 5000})",
       R"({"messages": [{"role": "user", "text": "a"}], "tools": [{"name": "x"}]})"})
    CHECK_THROWS_AS(run.ask(parse_json(request).as_object()), Error);
  CHECK(run.server.requests().empty());
}

namespace {

/// Replaces about one value in twelve with one of another kind.
void damage(json::value& value, std::mt19937& random) {
  static const json::value others =
      parse_json(R"([null, -5, 9e18, 9223372036854775807, "", [], {}, [1], true])");
  if (random() % 12 == 0)
    value = others.at(random() % others.as_array().size());
  else if (json::object* object = value.if_object())
    for (auto& item : *object) damage(item.value(), random);
  else if (json::array* array = value.if_array())
    for (json::value& item : *array) damage(item, random);
}

}  // namespace

TEST_CASE("any damaged reply is refused, or can be sent back and costs no less than nothing") {
  const json::value whole = parse_json(R"({
    "content": [{"type": "text", "text": "a"}, {"type": "tool_use", "id": "1", "name": "look", "input": {}}],
    "stop_reason": "tool_use",
    "output": [{"type": "reasoning", "encrypted_content": "e"},
               {"type": "function_call", "call_id": "1", "name": "look", "arguments": "{}"}],
    "choices": [{"finish_reason": "stop", "message": {"content": "a", "tool_calls": [
      {"id": "1", "function": {"name": "look", "arguments": "{}"}}]}}],
    "usage": {"input_tokens": 5, "output_tokens": 5, "prompt_tokens": 5, "completion_tokens": 5,
              "prompt_tokens_details": {"cached_tokens": 2}}})");
  std::mt19937 random(7);
  int decoded = 0;
  for (int i = 0; i < 600; ++i) {
    const host::model::Provider& provider = *std::array{
        &host::model::kAnthropic, &host::model::kOpenAi, &host::model::kOpenAiResponses}[i % 3];
    json::value body = whole;
    damage(body, random);
    json::value reply;
    try {
      reply = provider.decode(body);
    } catch (const Error&) {
      continue;
    }
    ++decoded;
    for (const auto& count : object_at(reply, "usage")) CHECK(count.value().as_int64() >= 0);
    json::object request = continued(question("?"), reply, "x");
    request["messages"].as_array().back().as_object()["text"] = "Go on.";
    CHECK_NOTHROW(host::model::check_request(request));
    CHECK_NOTHROW(provider.encode("m", request));
  }
  CHECK(decoded > 300);
}
