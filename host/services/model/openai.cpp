#include "services/model/openai.hpp"

#include <algorithm>

namespace crs::host::model {

std::vector<std::string> bearer_headers(const std::string& key) {
  if (key.empty()) return {};
  return {"authorization: Bearer " + key};
}

std::string result_text(const json::value& result) {
  return (flag_at(result, "error") ? "Error: " : "") + text_at(result, "text");
}

json::object openai_usage(const json::value& usage, const std::string& input, const char* output) {
  const auto count = [](const json::value& in, std::string_view name) {
    return std::clamp<int64_t>(integer_at(in, name), 0, INT32_MAX);
  };
  const json::value& details = member(usage, input + "_details");
  const int64_t read = count(details, "cached_tokens");
  // The second name is LiteLLM's.
  const int64_t written =
      std::max(count(details, "cache_write_tokens"), count(details, "cache_creation_tokens"));
  return usage_of(count(usage, input) - read - written, count(usage, output), read, written);
}

}  // namespace crs::host::model
