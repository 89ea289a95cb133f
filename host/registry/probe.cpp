#include "registry/probe.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <crs/toolkit/parallel.hpp>
#include <crs/toolkit/text.hpp>
#include <thread>

#include "base/child.hpp"
#include "base/clock.hpp"
#include "base/installation.hpp"
#include "base/limits.hpp"
#include "base/words.hpp"
#include "registry/loader.hpp"
#include "store/digest.hpp"
#include "worker/environment.hpp"
#include "worker/stream.hpp"

namespace crs::host {
namespace {

/// Throws Error when the plugin's code crashed or hung.
Message description_of(const fs::path& file) {
  Pipe output;
  const Child child(
      {{program_path(), "worker", file}, worker_environment(), {-1, output.write_end.get()}});
  output.write_end = {};
  Decoder decoder;
  char block[1 << 16];
  for (const double deadline = now() + limits::kLoadSeconds;
       wait_readable(output.read_end.get(), std::max(0.0, deadline - now()));) {
    const ssize_t count = read(output.read_end.get(), block, sizeof block);
    if (count <= 0) {
      if (const auto status = child.wait_for(1))
        throw Error(fmt::format("it {} while loading", ending_text(*status)));
      break;
    }
    decoder.feed({block, static_cast<size_t>(count)});
    if (auto message = decoder.next()) return *message;
  }
  throw Error(fmt::format("it did not load within {} s", limits::kLoadSeconds));
}

Probe probe(const fs::path& file) {
  Probe result{file};
  try {
    result.crashed = true;
    const Message message = description_of(file);
    result.crashed = false;
    if (message.head.contains("error")) throw Error(text_field(message.head, "error"));
    result.plugin.emplace(file, message.head);
  } catch (const Error& error) {
    result.problem = error.what();
  }
  return result;
}

}  // namespace

std::vector<Probe> probe_plugins(const std::vector<fs::path>& files) {
  std::vector<Probe> results(files.size());
  parallel_for(files.size(), 8, [&](size_t i) { results[i] = probe(files[i]); });
  return results;
}

int describe_plugin_to_parent(const fs::path& file) {
  const int output = take_standard_output();
  const int printed = memfd_create("printed", 0);
  dup2(printed, STDERR_FILENO);
  Message message;
  try {
    message.head = LoadedPlugin(file).describe();
    message.head["digest"] = digest_file(file).digest;
  } catch (const Error& error) {
    // A plugin that cannot start has no other way to say why.
    const std::string said(trim(tail(read_file(fmt::format("/proc/self/fd/{}", printed)), 2000)));
    message.head = {{"error", said.empty() ? error.what() : valid_utf8(said)}};
  }
  // Leaves at once: the plugin's destructors have no business here.
  _exit(write_all(output, encode(message)) ? 0 : 1);
}

}  // namespace crs::host
