#include "triage/fork_server.hpp"

#include <array>
#include <chrono>
#include <crs/toolkit/embedded.hpp>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <cstring>
#include <system_error>

namespace crs {
namespace {

constexpr std::array<std::string_view, 5> server_files = {
    "replay_program.c", "replay_sample.c", "replay_server.c", "replay_screen.c", "replay_server.h"};
constexpr size_t max_reply = size_t{1} << 20;

void compile_server(const Task& task, const fs::path& folder) {
  for (const std::string_view name : server_files)
    write_file(folder / name, runtime_files().at(name));
  const Mount mount{folder, "/replay", true};
  const Outcome outcome =
      run(task, {.argv = {toolchain().cc, "-shared", "-fPIC", "-w", "-Wl,-z,now", "-o",
                          std::string(server_library), "replay_server.c", "replay_screen.c",
                          "replay_sample.c", "replay_program.c", "-ldl"},
                 .mounts = {mount},
                 .folder = path_of(task, mount)});
  if (!outcome.ok())
    throw Error("cannot compile the replay server: " + outcome.reason + "\n" + outcome.err);
}

/// Compiled once for a plugin and target. Of two tasks that race, the first to rename wins.
fs::path server_folder(const Task& task) {
  std::string recipe = toolchain().cc;
  for (const std::string_view name : server_files) recipe += runtime_files().at(name);
  fs::path folder = task.cache() / ("replay-" + sha256(recipe).substr(0, 16));
  if (fs::exists(folder)) return folder;
  const TemporaryFolder staging(task.cache());
  compile_server(task, staging / "server");
  std::error_code lost_the_race;
  fs::rename(staging / "server", folder, lost_the_race);
  return folder;
}

Command with_server(const Task& task, Command command) {
  const Mount mount{server_folder(task), "/replay"};
  command.mounts.push_back(mount);
  // Through env, so that whatever the sandbox starts on the way is not preloaded too.
  const std::string library = path_of(task, mount) + "/" + std::string(server_library);
  command.argv.insert(command.argv.begin(), {"env", "LD_PRELOAD=" + library});
  keep_running(command);
  return command;
}

}  // namespace

void keep_running(Command& command) {
  command.keep_input = true;
  command.seconds = 7 * 24 * 3600;
  command.output_mb = 1 << 20;
}

ForkServer::ForkServer(const Task& task, Command command, double seconds)
    : process_(task, with_server(task, std::move(command))), seconds_(seconds) {
  is_ready_ = receive().has_value();
}

void ForkServer::send(const Request& request, std::string_view input) {
  std::string environment;
  for (const auto& [name, value] : request.environment) environment += name + "=" + value + '\0';
  const std::array<uint32_t, 5> header = {
      request.flags, static_cast<uint32_t>(seconds_ * 1000), request.memory_mb,
      static_cast<uint32_t>(environment.size()), static_cast<uint32_t>(input.size())};
  std::string message(reinterpret_cast<const char*>(header.data()), sizeof header);
  process_.write(message.append(environment).append(input));
}

bool ForkServer::wait_for(size_t bytes) {
  // The server enforces the limits. This one is for a harness that has stopped the server.
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::duration<double>(10 * seconds_ + 60);
  while (process_.outcome().out.size() < bytes) {
    const bool is_running = process_.poll(1);
    std::string& complaint = process_.outcome().err;
    if (!is_ready_ && !complaint.empty()) problem_ = valid_utf8(trim(tail(complaint, 300)));
    complaint.clear();
    if (!is_running || std::chrono::steady_clock::now() > deadline) break;
  }
  return process_.outcome().out.size() >= bytes;
}

std::optional<ForkServer::Reply> ForkServer::receive() {
  std::array<uint32_t, 2> header{};
  std::string& received = process_.outcome().out;
  if (!wait_for(sizeof header)) return std::nullopt;
  std::memcpy(header.data(), received.data(), sizeof header);
  const auto [status, bytes] = header;
  if (bytes > max_reply || !wait_for(sizeof header + bytes)) return std::nullopt;
  Reply reply{static_cast<int>(status), received.substr(sizeof header, bytes)};
  received.erase(0, sizeof header + bytes);
  return reply;
}

}  // namespace crs
