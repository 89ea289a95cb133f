// Starts scripted_server.py, which says what a script holds.
#pragma once

#include <fmt/format.h>
#include <signal.h>

#include <crs/toolkit/text.hpp>
#include <cstdio>
#include <cstdlib>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::test {

class ScriptedServer {
 public:
  /// Also clears the variables that could take a call anywhere but to this server.
  explicit ScriptedServer(const json::value& script) {
    for (const char* name : {"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_BASE_URL",
                             "OPENAI_BASE_URL", "http_proxy", "all_proxy", "ALL_PROXY"})
      unsetenv(name);
    folder_.write("script.json", compact_json(script));
    const std::string command = fmt::format(
        "cd {} && exec python3 -B {} script.json log", shell_quote(folder_.path().string()),
        shell_quote((source_dir() / "tests/model/scripted_server.py").string()));
    pipe_ = popen(command.c_str(), "re");
    REQUIRE(std::fscanf(pipe_, "%d %d", &port_, &pid_) == 2);
  }

  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;

  /// With CRS_TEST_REQUESTS naming a folder, the log is left there for check_with_sdks.py.
  ~ScriptedServer() {
    kill(pid_, SIGKILL);
    pclose(pipe_);
    if (const char* kept = std::getenv("CRS_TEST_REQUESTS"))
      write_file(fs::path(kept) / fmt::format("{}.jsonl", pid_), folder_.read("log"));
  }

  std::string url(const std::string& provider) const {
    return fmt::format("http://127.0.0.1:{}{}", port_, provider == "anthropic" ? "" : "/v1");
  }

  /// Every request so far. The test fails if one broke a rule of its API.
  json::array requests() const {
    json::array entries;
    const std::string log = folder_.read("log");
    for (const std::string_view line :
         lines_of(std::string_view(log).substr(0, log.rfind('\n') + 1))) {
      entries.push_back(parse_json(line));
      if (const std::string rule = text_at(entries.back(), "broken"); !rule.empty())
        FAIL_CHECK(rule << " in " << tail(line, 500));
    }
    return entries;
  }

  int64_t tokens_billed() const {
    int64_t tokens = 0;
    for (const json::value& entry : requests()) tokens += integer_at(entry, "tokens");
    return tokens;
  }

 private:
  Workspace folder_;
  FILE* pipe_ = nullptr;
  int port_ = 0;
  int pid_ = 0;
};

}  // namespace crs::test
