// Runs crs with a scripted model.
#pragma once

#include <algorithm>

#include "model/scripted_server.hpp"

namespace crs::test {

struct ModelRun {
  ModelRun(const Workspace& folder, std::string api, const json::value& script)
      : work(folder), provider(std::move(api)), server(script) {}

  /// `crs run target --out OUT`, with this model and the flags, which a shell splits.
  std::string command(const std::string& out, const std::string& flags) const {
    return fmt::format("{} run target --out {} --model {}:scripted --model-url {} {}",
                       shell_quote(program().string()), out, provider, server.url(provider), flags);
  }

  Result run(const std::string& out, const std::string& flags) const {
    const Result result = work.shell(command(out, flags));
    INFO(result.out << result.err);
    REQUIRE(result.status == 0);
    return result;
  }

  /// The longest request of the conversations whose requests hold `text`.
  std::string sent(std::string_view text) const {
    std::string longest;
    for (const json::value& entry : server.requests())
      if (std::string body = compact_json(member(entry, "body")); contains(body, text))
        longest = body.size() > longest.size() ? body : longest;
    return longest;
  }

  const Workspace& work;
  std::string provider;
  ScriptedServer server;
};

/// The first record whose member `name` is `value`. The test ends when there is none.
inline json::value record_with(const json::array& records, const char* name,
                               const json::value& value) {
  const auto found = std::ranges::find_if(
      records, [&](const json::value& record) { return member(record, name) == value; });
  INFO("looked for " << name << " = " << compact_json(value) << " in " << pretty_json(records));
  REQUIRE(found != records.end());
  return *found;
}

}  // namespace crs::test
