#include <atomic>
#include <crs/toolkit/parallel.hpp>
#include <future>
#include <thread>

#include "model/service_fixture.hpp"

using namespace crs;
using namespace crs::test;

TEST_CASE("many callers at once stay within the budget and the cap on calls") {
  const std::string provider = GENERATE("anthropic", "openai");
  Served run(provider, R"({"delay": 0.05, "conversations": [{"turns": [{"text": "Yes."}]}]})");
  run.settings.budget = 60'000;
  run.settings.calls = 3;
  run.start();
  std::atomic<int> answered = 0;
  std::atomic<int> refused = 0;
  parallel_for(40, 20, [&](size_t i) {
    json::object request = question(std::to_string(i) + std::string(3000, 'x'));
    request["max_tokens"] = 2000;
    const json::value reply = run.ask(request);
    answered += text_at(reply, "stop") == "done";
    refused += text_at(reply, "stop") == "budget" && flag_at(reply, "retry_later");
  });
  CHECK(answered + refused == 40);
  CHECK(run.figure("unanswered") == refused);
  CHECK(run.server.tokens_billed() <= 60'000);
  // A caller waits for what others set aside and do not use, so little is left over.
  CHECK(run.server.tokens_billed() > 60'000 - 6500);
  for (const json::value& entry : run.server.requests()) CHECK(integer_at(entry, "at_once") <= 3);
}

TEST_CASE("a reply that states no usage costs all that was set aside for it") {
  Served run("openai", R"({"conversations": [{"turns": [{"text": "Yes.", "usage": false}]}]})");
  run.ask(question("?"));
  CHECK(run.figure("tokens") > run.server.tokens_billed());
}

TEST_CASE("stopping ends a call that waits for the server, and one that waits for its turn") {
  Served run("openai", R"({"conversations": [{"turns": [{"always": "hang"}]}]})");
  run.settings.calls = 1;
  run.start();
  auto first = std::async(std::launch::async, [&] { return run.ask(question("a")); });
  auto second = std::async(std::launch::async, [&] { return run.ask(question("b")); });
  while (run.server.requests().empty()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  run.service->stop();
  CHECK_THROWS_AS(first.get(), Error);
  CHECK_THROWS_AS(second.get(), Error);
}

TEST_CASE("a later run pays only for the calls that are not recorded") {
  const std::string provider = GENERATE("anthropic", "openai");
  Served run(provider, R"({"conversations": [{"turns": [
    {"calls": [["look", {}]]}, {"calls": [["look", {}]]}, {"text": "Done."}]}]})");
  const json::object first = question("?");
  const json::object second = continued(first, run.ask(first), "what the tool said then");
  const json::object third = continued(second, run.ask(second), "more");
  const fs::path file = run.folder / "recordings" / files_below(run.folder / "recordings").at(0);
  const std::string recorded = read_file(file);
  CHECK(lines_of(recorded).size() == 2);
  CHECK(recorded.find("Be brief.") == recorded.rfind("Be brief."));
  write_file(file, recorded + R"({"key": "a line that a killed run left unfini)");

  run.start();
  const json::value again = run.ask(first);
  CHECK(flag_at(again, "replayed"));
  CHECK(member(again, "followed_by") == second.at("messages").as_array().back());
  CHECK(flag_at(run.ask(second), "replayed"));
  CHECK(text_at(run.ask(third), "stop") == "done");
  CHECK(run.figure("calls") == 1);

  run.settings.replay = true;
  run.start();
  CHECK(text_at(run.ask(third), "stop") == "done");
  for (const char* setting : {"scope", "system", "require_call"}) {
    json::object other = first;
    other[setting] = "other";
    CHECK_CONTAINS(text_at(run.ask(other), "reason"), "not recorded");
  }
  CHECK(run.figure("tokens") == 0);
  CHECK(run.server.requests().size() == 3);
}
