// Against other people's code, where it is installed: the providers' SDKs and LiteLLM's proxy.
#include <thread>

#include "model/service_fixture.hpp"

using namespace crs;
using namespace crs::test;

namespace {

constexpr const char* kScript = R"({"key": "dummy", "always_thinks": true, "conversations": [
  {"when": ["unpaid"], "turns": [{"always": {"status": 400,
     "message": "Your credit balance is too low to access the API."}}]},
  {"turns": [{"text": "Looking.", "calls": [["look", {"at": 1}], ["look", {}]]},
             {"calls": [["look", {"at": 3}]]}, {"text": "Done."}]}]})";

void converse(Served& run) {
  json::object request = question("What is there?");
  request["require_call"] = true;
  json::value reply = run.ask(request);
  for (const char* result : {"a tree", "a house"}) {
    INFO(compact_json(reply));
    REQUIRE(text_at(reply, "stop") == "calls");
    request = continued(request, reply, result);
    reply = run.ask(request);
  }
  INFO(compact_json(reply));
  CHECK(text_at(member(reply, "message"), "text") == "Done.");
}

/// LiteLLM on loopback, with one model, which it takes for Claude at `upstream`.
class Proxy {
 public:
  Proxy(const std::string& program, const std::string& upstream) {
    folder_.write("config.yaml", fmt::format(R"(model_list:
  - model_name: small
    litellm_params: {{model: anthropic/claude-opus-4-6, api_base: "{}", api_key: dummy}}
router_settings: {{num_retries: 0}}
general_settings: {{master_key: sk-dummy-key-of-the-proxy}}
)",
                                             upstream));
    pid_ =
        std::stoi(folder_
                      .shell("LITELLM_LOCAL_MODEL_COST_MAP=True "
                             "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True " +
                             shell_quote(program) +
                             " --config config.yaml --host 127.0.0.1 --port 0 >log 2>&1 & echo $!")
                      .out);
  }
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy() { kill(pid_, SIGKILL); }

  /// Waits until it listens.
  std::string url() const {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(500))) {
      const Result found = folder_.shell("grep -o 'http://127.0.0.1:[1-9][0-9]* (Press' log");
      if (found.status == 0) return found.out.substr(0, found.out.find(' '));
      if (kill(pid_, 0) != 0) FAIL(folder_.read("log"));
    }
  }

 private:
  Workspace folder_;
  int pid_ = 0;
};

}  // namespace

TEST_CASE("requests and streams fit the types of the official SDKs") {
  const Workspace work;
  SKIP_UNLESS(work.shell("python3 -c 'import anthropic, openai'").status == 0,
              "python3 lacks the packages anthropic and openai");
  std::string log;
  for (const char* provider : {"anthropic", "openai", "openai-legacy", "openai-responses"}) {
    Served run(provider, kScript);
    work.write("key", "dummy");
    run.settings.key_file = work / "key";
    converse(run);
    for (const json::value& entry : run.server.requests()) log += compact_json(entry) + "\n";
  }
  work.write("log", log);
  const Result checked =
      work.shell("python3 -B " +
                 shell_quote((source_dir() / "tests/model/check_with_sdks.py").string()) + " log");
  INFO(checked.out << checked.err);
  CHECK(checked.status == 0);
}

TEST_CASE("through LiteLLM, Claude gets its thinking back and marks for its cache") {
  const char* program = std::getenv("CRS_TEST_LITELLM");
  SKIP_UNLESS(program, "CRS_TEST_LITELLM does not name the program litellm");
  Served run("litellm", kScript);
  const Proxy proxy(program, run.server.url("anthropic"));
  run.folder.write("key", "sk-dummy-key-of-the-proxy");
  run.settings.key_file = run.folder / "key";
  run.settings.url = proxy.url();
  converse(run);
  const json::value body = member(run.server.requests().back(), "body");
  INFO(compact_json(body));
  for (const char* place : {"/system/0", "/messages/2/content/1", "/messages/4/content/0"})
    CHECK(member(body.at_pointer(place), "cache_control").is_object());
  CHECK(body.at_pointer("/messages/3/content/2/type") == "tool_use");
  CHECK(run.figure("cached") == 3 * 7);
  CHECK(run.figure("tokens") == run.server.tokens_billed());
  CHECK_CONTAINS(text_at(run.ask(question("unpaid")), "reason"), "check the account's credit");
}
