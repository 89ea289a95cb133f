// The coordinator's end of one worker. It never blocks on the worker.
#pragma once

#include "engine/launcher.hpp"
#include "worker/message.hpp"

namespace crs::host {

class WorkerLink {
 public:
  /// `log` becomes the worker's standard error.
  WorkerLink(ChildSettings command, int log);

  int fd() const { return socket_.get(); }
  void send(const Message& message);
  bool has_unsent() const { return !outbox_.empty(); }
  void flush();

  /// Reads what has come. False at the end of the stream.
  bool receive();
  /// Throws Error for bytes that are no message.
  std::optional<Message> next() { return decoder_.next(); }

  const Child& child() const { return *child_; }
  /// Ends the stream, on which a worker leaves.
  void hang_up() { socket_ = {}; }

 private:
  OwnedFd socket_;
  std::optional<Child> child_;
  std::string outbox_;
  Decoder decoder_;
};

}  // namespace crs::host
