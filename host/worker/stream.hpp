// A worker's end of the stream to the coordinator.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "worker/coordinator.hpp"

namespace crs::host {

/// Moves standard output to a new descriptor, and returns it. What a plugin then prints goes to
/// standard error, and cannot be taken for a message.
int take_standard_output();

/// Takes over standard input and output. The process ends as soon as the coordinator is gone.
class Stream final : public Coordinator {
 public:
  Stream();

  void send(const Message& message) override;
  Message call(Message request) override;
  bool stopping() const override { return stopping_; }

  /// Waits for the next "setup" or "task".
  Message next_order();

 private:
  [[noreturn]] void listen();
  void deliver(Message message);

  int input_;
  int output_;
  std::atomic<bool> stopping_ = false;
  std::mutex sending_;

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Message> orders_;
  std::map<int64_t, Message> replies_;
  int64_t calls_ = 0;
};

}  // namespace crs::host
