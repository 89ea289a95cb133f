// The messages between the coordinator and a worker, on any byte stream. Both ends are the same
// program, so the protocol has no version.
//
//   to the worker    setup, task, reply, stop
//   from the worker  ready, emit, log, pulse, call, done
#pragma once

#include <optional>

#include "store/artifact.hpp"

namespace crs::host {

struct Message {
  json::object head;  ///< Its member "is" names the kind.
  std::string body = {};

  std::string_view kind() const;
};

std::string encode(const Message& message);

class Decoder {
 public:
  void feed(std::string_view bytes) { buffer_.append(bytes); }
  /// Empty until a whole message has arrived. Throws Error for bytes that are no message.
  std::optional<Message> next();

 private:
  std::string buffer_;
  size_t start_ = 0;
};

/// Lists an artifact in the message, with its small content unless the body is already large.
void attach(Message& message, const StoredArtifact& artifact);
/// Throws Error when they are malformed.
std::vector<StoredArtifact> attached(const Message& message);

/// Reads a member of a head without copying the head into a value.
const json::value& field(const json::object& head, std::string_view name);
std::string text_field(const json::object& head, std::string_view name);
double number_field(const json::object& head, std::string_view name);
bool flag_field(const json::object& head, std::string_view name);

}  // namespace crs::host
