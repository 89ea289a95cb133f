#pragma once

#include "worker/message.hpp"

namespace crs::host {

/// Whoever hands out a task: the coordinator's end of a stream, or `crs plugin debug`. Every
/// member is safe to call from several threads.
class Coordinator {
 public:
  virtual ~Coordinator() = default;

  virtual void send(const Message& message) = 0;
  /// Sends a request, which "for" names, and waits. Throws Error when the reply is an error.
  virtual Message call(Message request) = 0;
  virtual bool stopping() const = 0;
};

}  // namespace crs::host
