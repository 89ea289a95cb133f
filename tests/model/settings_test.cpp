#include "model/service_fixture.hpp"
#include "services/model/endpoints.hpp"

using namespace crs;
using namespace crs::test;

namespace {

constexpr const char* kScript = R"({"key": "dummy-key-of-the-tests", "conversations": [
  {"turns": [{"text": "You sent dummy-key-of-the-tests."}]}]})";

std::string problem_with(Served& run) {
  try {
    run.start();
  } catch (const Error& error) {
    return error.what();
  }
  return "none";
}

}  // namespace

TEST_CASE("the most specific choice of a model wins") {
  Served run("openai", kScript);
  run.settings.models = {"a.one=openai:qwen:7b", "a=openai:org/mid", "openai:all", "b.off=none"};
  const host::ModelService& service = run.start();
  CHECK(service.name_for("a.one") == "openai:qwen:7b");
  CHECK(service.name_for("a.two") == "openai:org/mid");
  CHECK(service.name_for("ab.one") == "openai:all");
  CHECK(service.name_for("b.off").empty());
  CHECK_NOTHROW(service.check_steps({"a.one", "b.off"}));
  CHECK_THROWS_AS(service.check_steps({"a.one", "b.of"}), Error);
  CHECK(host::ModelService({}, run.folder / "none").name_for("a.one").empty());
}

TEST_CASE("OpenAI's own server gets the Responses API, and any other Chat Completions") {
  const Workspace work;
  work.write("key", "dummy");
  unsetenv("OPENAI_BASE_URL");
  // This only works out addresses; nothing is sent.
  const auto url_for = [&](const char* model, const char* base) {
    return host::model::endpoints_of({.models = {model}, .url = base, .key_file = work / "key"})
        .at("")
        .url;
  };
  CHECK(url_for("openai:m", "") == "https://api.openai.com/v1/responses");
  CHECK(url_for("openai:m", "https://eu.api.openai.com/v1/").ends_with("/v1/responses"));
  CHECK(url_for("openai:m", "http://127.0.0.1/v1").ends_with("/v1/chat/completions"));
  CHECK(url_for("openai-responses:m", "http://127.0.0.1/v1").ends_with("/v1/responses"));
  CHECK_THROWS_AS(url_for("litellm:m", ""), Error);
}

TEST_CASE("wrong settings are refused with the next step") {
  Served run("anthropic", kScript);
  const host::ModelSettings good = run.settings;
  const auto problem_when = [&](const auto& change) {
    run.settings = good;
    change(run.settings);
    return problem_with(run);
  };
  CHECK_CONTAINS(problem_when([](auto& s) { s.models = {"small"}; }), "PROVIDER:NAME");
  CHECK_CONTAINS(problem_when([](auto& s) { s.models = {"ollama:x"}; }), "openai:NAME");
  CHECK_CONTAINS(problem_when([](auto& s) { s.models = {}; }), "add --model");
  CHECK_CONTAINS(problem_when([](auto& s) { s.url = ""; }), "set ANTHROPIC_API_KEY");
  CHECK_CONTAINS(problem_when([](auto& s) { s.url += "/v1/"; }), "adds /v1/messages");
  CHECK_CONTAINS(problem_when([](auto& s) { s.url = "127.0.0.1:1"; }), "http://HOST");
  CHECK_CONTAINS(problem_when([](auto& s) { s.key_file = "missing"; }), "missing");
  CHECK(!contains(problem_when([](auto& s) { s.url = "http://me:secret@127.0.0.1"; }), "secret"));
  run.folder.write("key", "dummy\nx-other: header\n");
  CHECK_CONTAINS(problem_when([&](auto& s) { s.key_file = run.folder / "key"; }), "one line");
}

TEST_CASE("a key goes to the server and nowhere else") {
  const std::string provider = GENERATE("anthropic", "openai", "openai-responses");
  Served run(provider, kScript);
  const char* variable = provider == "anthropic" ? "ANTHROPIC_API_KEY" : "OPENAI_API_KEY";
  setenv(variable, "dummy-key-of-the-tests", 1);
  CHECK(text_at(member(run.ask(question("a")), "message"), "text") == "You sent [key].");

  setenv(variable, "a-wrong-dummy-key", 1);
  run.start();
  for (const char* text : {"b", "c"})
    CHECK(text_at(run.ask(question(text)), "reason") ==
          "the server answered 401: the key [key] is wrong; check the key");
  CHECK(run.server.requests().size() == 2);

  run.folder.write("key",
                   "\xEF\xBB\xBF"
                   "dummy-key-of-the-tests\r\n\r\n");
  run.settings.key_file = run.folder / "key";
  run.start();
  CHECK(text_at(run.ask(question("d")), "stop") == "done");
  CHECK(run.folder.shell("grep -r dummy-key recordings").status == 1);
}
