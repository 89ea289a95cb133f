// The other end of runtime/replay_server.c.
#pragma once

#include <crs/sandbox.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace crs {

inline constexpr std::string_view server_library = "replay_server.so";

/// Lifts the limits that add up over a process's life, for one that answers many requests.
void keep_running(Command& command);

class ForkServer {
 public:
  enum Flags : uint32_t { screen = 1, check_leaks = 2 };

  struct Request {
    uint32_t flags = 0;
    uint32_t memory_mb = 0;
    Pairs environment;
  };

  struct Reply {
    int status = 0;
    std::string output;
  };

  /// Starts a harness's command with the server preloaded. `seconds` is the limit for each run.
  ForkServer(const Task& task, Command command, double seconds);

  /// False when the harness died before it could take a request, or cannot be served.
  bool is_ready() const { return is_ready_; }
  /// What it said, if it is not.
  const std::string& problem() const { return problem_; }

  void send(const Request& request, std::string_view input);
  /// The reply to the oldest request. Nothing when the server has died or stopped answering.
  std::optional<Reply> receive();

 private:
  bool wait_for(size_t bytes);

  Process process_;
  double seconds_;
  std::string problem_;
  bool is_ready_ = false;
};

}  // namespace crs
