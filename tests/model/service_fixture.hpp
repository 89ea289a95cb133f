// A model service that talks to a scripted server.
#pragma once

#include "model/scripted_server.hpp"
#include "services/model/model_service.hpp"

namespace crs::test {

inline json::object question(const std::string& text) {
  return {{"system", "Be brief."},
          {"max_tokens", 100},
          {"tools", parse_json(R"([{"name": "look", "schema": {"type": "object"}}])")},
          {"messages", json::array{{{"role", "user"}, {"text", text}}}}};
}

/// The request that answers every call of `reply` with `result`.
inline json::object continued(json::object request, const json::value& reply, const char* result) {
  json::array results;
  for (const json::value& call : array_at(member(reply, "message"), "calls"))
    results.push_back({{"id", text_at(call, "id")}, {"text", result}});
  request["messages"].as_array().push_back(member(reply, "message"));
  request["messages"].as_array().push_back({{"role", "user"}, {"results", results}});
  return request;
}

struct Served {
  Served(const std::string& provider, std::string_view script)
      : server(parse_json(script)),
        settings{.models = {provider + ":small"}, .url = server.url(provider), .key_file = {}} {}

  /// A new run over the same recordings.
  host::ModelService& start() { return service.emplace(settings, folder / "recordings"); }

  json::value ask(const json::object& request) {
    return (service ? *service : start()).complete("plugin.step", request);
  }

  int64_t figure(const char* name) const {
    return integer_at(member(service->usage(), "plugin.step"), name);
  }

  Workspace folder;
  ScriptedServer server;
  host::ModelSettings settings;
  std::optional<host::ModelService> service;
};

}  // namespace crs::test
