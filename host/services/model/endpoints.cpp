#include "services/model/endpoints.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <cstdlib>
#include <set>

namespace crs::host::model {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return std::string(trim(value ? value : ""));
}

std::pair<std::string, Endpoint> parse_choice(const std::string& flag) {
  static const RE2 pattern(R"((?:([a-z0-9-]+(?:\.[a-z0-9-]+)?)=)?(?:none|([\w-]+):(\S+)))");
  std::string scope;
  std::string provider;
  Endpoint endpoint;
  if (!RE2::FullMatch(flag, pattern, &scope, &provider, &endpoint.model))
    throw Error(fmt::format(
        "--model {} is not of the form [PLUGIN[.STEP]=]PROVIDER:NAME; write anthropic:NAME, "
        "openai:NAME for any compatible server, or none",
        flag));
  for (const Provider* known :
       {&kAnthropic, &kOpenAi, &kOpenAiLegacy, &kOpenAiResponses, &kLiteLlm})
    if (known->name == lower(provider)) endpoint.provider = known;
  if (!provider.empty() && !endpoint.provider)
    throw Error(
        fmt::format("--model {} names no known provider; write anthropic:NAME, or openai:NAME with "
                    "--model-url for any compatible server",
                    flag));
  endpoint.name = lower(provider) + ":" + endpoint.model;
  return {scope, endpoint};
}

/// The URL is never quoted, as a wrong one may hold a password.
std::string url_of(const Provider& provider, std::string base) {
  static const RE2 pattern(R"((?i)https?://[^\s/@?#]+(/[^\s?#]*)?)");
  if (!RE2::FullMatch(base, pattern))
    throw Error(
        "the model's URL must be http://HOST[/PATH] or https://HOST[/PATH], with no password or "
        "query; correct --model-url, and give a key with --model-key-file");
  while (base.ends_with('/')) base.pop_back();
  const std::string_view last = provider.path.substr(provider.path.rfind('/'));
  if (base.ends_with(last) || (provider.path.starts_with("/v1/") && base.ends_with("/v1")))
    throw Error(fmt::format("crs adds {} to the model's URL; give --model-url a base such as {}",
                            provider.path, provider.default_url));
  return base + std::string(provider.path);
}

std::string key_of(const Provider& provider, const std::string& key_file) {
  const std::string text = key_file.empty() ? variable(provider.key_variable) : read_file(key_file);
  const std::string key(trim(without_bom(text)));
  const bool is_one_word = std::ranges::all_of(key, [](char c) { return c > ' ' && c < 127; });
  if (!is_one_word || (key.empty() && !key_file.empty()))
    throw Error(fmt::format("{} must hold the key and nothing else, as one line of ASCII text",
                            key_file.empty() ? provider.key_variable : key_file));
  return key;
}

void connect(Endpoint& endpoint, const ModelSettings& settings) {
  const std::string base =
      settings.url.empty() ? variable(endpoint.provider->url_variable) : settings.url;
  if (endpoint.provider == &kLiteLlm && base.empty())
    throw Error(fmt::format("--model {} needs the proxy's URL; give --model-url", endpoint.name));
  // Compatible servers all speak Chat Completions. OpenAI's own refuses tools there.
  static const RE2 own_server(R"((?i)(https://([\w-]+\.)?api\.openai\.com(/.*)?)?)");
  if (endpoint.provider == &kOpenAi && RE2::FullMatch(base, own_server))
    endpoint.provider = &kOpenAiResponses;
  const Provider& provider = *endpoint.provider;
  endpoint.silence = settings.silence;
  endpoint.url = url_of(provider, base.empty() ? std::string(provider.default_url) : base);
  endpoint.key = key_of(provider, settings.key_file);
  if (endpoint.key.empty() && base.empty())
    throw Error(fmt::format(
        "--model {} needs a key; set {} or give --model-key-file, or name a local server with "
        "--model-url",
        endpoint.name, provider.key_variable));
}

}  // namespace

Endpoints endpoints_of(const ModelSettings& settings) {
  if (settings.models.empty() && (settings.replay || !settings.url.empty()))
    throw Error("--model-url and --model-replay need a model; add --model PROVIDER:NAME");
  if (settings.calls == 0) throw Error("--model-calls must be at least 1");
  Endpoints endpoints;
  std::set<std::string_view> owners;
  for (const std::string& flag : settings.models) {
    auto [scope, endpoint] = parse_choice(flag);
    if (endpoint.provider && !settings.replay) {
      connect(endpoint, settings);
      owners.insert(endpoint.provider->default_url);
    }
    endpoints[scope] = endpoint;
  }
  if (owners.size() > 1 && !settings.key_file.empty() && settings.url.empty())
    throw Error(
        "--model-key-file would send one key to two providers; set ANTHROPIC_API_KEY and "
        "OPENAI_API_KEY instead");
  return endpoints;
}

const Endpoint* endpoint_for(const Endpoints& endpoints, const std::string& step) {
  for (const std::string& scope : {step, step.substr(0, step.find('.')), std::string()})
    if (const auto found = endpoints.find(scope); found != endpoints.end())
      return found->second.provider ? &found->second : nullptr;
  return nullptr;
}

}  // namespace crs::host::model
