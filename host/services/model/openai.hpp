// What OpenAI's two APIs have in common.
#pragma once

#include "services/model/provider.hpp"

namespace crs::host::model {

std::vector<std::string> bearer_headers(const std::string& key);

/// Neither API has a mark for a tool that failed, so the text says it.
std::string result_text(const json::value& result);

/// A reply's `usage`, given the API's names for the two totals.
json::object openai_usage(const json::value& usage, const std::string& input, const char* output);

constexpr Provider openai_provider(std::string_view name, std::string_view path,
                                   decltype(Provider::encode) encode,
                                   decltype(Provider::assemble) assemble,
                                   decltype(Provider::decode) decode) {
  return {.name = name,
          .key_variable = "OPENAI_API_KEY",
          .url_variable = "OPENAI_BASE_URL",
          .default_url = "https://api.openai.com/v1",
          .path = path,
          .headers = bearer_headers,
          .encode = encode,
          .assemble = assemble,
          .decode = decode};
}

}  // namespace crs::host::model
