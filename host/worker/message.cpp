#include "worker/message.hpp"

#include <fmt/format.h>

#include <charconv>

#include "base/limits.hpp"

namespace crs::host {
namespace {

// A frame is two lengths in hex, the head, the body, and a newline, without which a launcher that
// forwards whole lines would hold the end back.
constexpr size_t kLengthDigits = 8;
constexpr size_t kPrefix = 2 * kLengthDigits;
constexpr size_t kLargeBody = 4 << 20;

size_t length_at(const char* digits) {
  size_t length = 0;
  if (std::from_chars(digits, digits + kLengthDigits, length, 16).ptr != digits + kLengthDigits)
    throw Error("it is not a message");
  if (length > limits::kMessageBytes) throw Error("it is over the size limit");
  return length;
}

json::object parse_head(std::string_view text) {
  json::parse_options options;
  options.max_depth = 160;            // Room for a document at its own limit.
  options.allow_invalid_utf8 = true;  // Paths are bytes.
  boost::system::error_code error;
  json::value head = json::parse(text, error, {}, options);
  if (error || !head.is_object()) throw Error("its head is not a JSON object");
  return std::move(head.get_object());
}

}  // namespace

std::string_view Message::kind() const {
  const json::string* name = field(head, "is").if_string();
  return name ? std::string_view(*name) : std::string_view();
}

std::string encode(const Message& message) {
  const std::string head = json::serialize(message.head);
  if (std::max(head.size(), message.body.size()) > limits::kMessageBytes)
    throw Error(
        fmt::format("a message is over the limit of {} MiB", limits::kMessageBytes / limits::kMiB));
  return fmt::format("{:08x}{:08x}{}{}\n", head.size(), message.body.size(), head, message.body);
}

std::optional<Message> Decoder::next() {
  const std::string_view rest = std::string_view(buffer_).substr(start_);
  if (rest.size() >= kPrefix) {
    const size_t head = length_at(rest.data());
    const size_t body = length_at(rest.data() + kLengthDigits);
    if (rest.size() > kPrefix + head + body) {
      start_ += kPrefix + head + body + 1;
      return Message{parse_head(rest.substr(kPrefix, head)),
                     std::string(rest.substr(kPrefix + head, body))};
    }
  }
  buffer_.erase(0, std::exchange(start_, 0));
  return std::nullopt;
}

void attach(Message& message, const StoredArtifact& artifact) {
  json::object description = to_json(artifact);
  if (artifact.content.data && message.body.size() < kLargeBody) {
    description["at"] = message.body.size();
    message.body += *artifact.content.data;
    description["end"] = message.body.size();
  }
  json::value& list = message.head["artifacts"];
  (list.is_array() ? list.get_array() : list.emplace_array()).push_back(std::move(description));
}

std::vector<StoredArtifact> attached(const Message& message) {
  std::vector<StoredArtifact> artifacts;
  const json::array* list = field(message.head, "artifacts").if_array();
  if (!list) return artifacts;
  for (const json::value& description : *list) {
    Content& content = artifacts.emplace_back(artifact_from(description)).content;
    if (member(description, "at").is_null()) continue;
    const auto at = static_cast<size_t>(integer_at(description, "at"));
    const auto end = static_cast<size_t>(integer_at(description, "end"));
    if (at > end || end > message.body.size() || end - at != content.bytes)
      throw Error("an artifact's content does not match its size");
    content.data = message.body.substr(at, end - at);
  }
  return artifacts;
}

const json::value& field(const json::object& head, std::string_view name) {
  static const json::value null;
  const json::value* found = head.if_contains(name);
  return found ? *found : null;
}

std::string text_field(const json::object& head, std::string_view name) {
  const json::string* text = field(head, name).if_string();
  return text ? std::string(*text) : std::string();
}

double number_field(const json::object& head, std::string_view name) {
  const json::value& number = field(head, name);
  return number.is_number() ? number.to_number<double>() : 0;
}

bool flag_field(const json::object& head, std::string_view name) {
  return field(head, name) == true;
}

}  // namespace crs::host
