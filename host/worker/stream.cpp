#include "worker/stream.hpp"

#include <fcntl.h>

#include <thread>

#include "base/owned_fd.hpp"

namespace crs::host {
namespace {

int take_standard_input() {
  const int input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
  const OwnedFd empty(open("/dev/null", O_RDONLY | O_CLOEXEC));
  dup2(empty.get(), STDIN_FILENO);
  return input;
}

}  // namespace

int take_standard_output() {
  const int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return output;
}

Stream::Stream() : input_(take_standard_input()), output_(take_standard_output()) {
  std::thread([this] { listen(); }).detach();
}

void Stream::listen() {
  Decoder decoder;
  char block[1 << 16];
  for (ssize_t count = 0; (count = ::read(input_, block, sizeof block)) != 0;) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) break;
    decoder.feed({block, static_cast<size_t>(count)});
    while (auto message = decoder.next()) deliver(std::move(*message));
  }
  _exit(0);
}

void Stream::deliver(Message message) {
  if (message.kind() == "stop") {
    stopping_ = true;
    return;
  }
  {
    const std::lock_guard lock(mutex_);
    if (message.kind() == "reply") {
      const auto call = static_cast<int64_t>(number_field(message.head, "call"));
      replies_.emplace(call, std::move(message));
    } else {
      orders_.push_back(std::move(message));
    }
  }
  arrived_.notify_all();
}

void Stream::send(const Message& message) {
  const std::string frame = encode(message);
  const std::lock_guard lock(sending_);
  if (!write_all(output_, frame)) _exit(0);
}

Message Stream::call(Message request) {
  std::unique_lock lock(mutex_);
  const int64_t call = ++calls_;
  lock.unlock();
  request.head["is"] = "call";
  request.head["call"] = call;
  send(request);
  lock.lock();
  arrived_.wait(lock, [&] { return replies_.contains(call); });
  Message reply = std::move(replies_.extract(call).mapped());
  if (reply.head.contains("error")) throw Error(text_field(reply.head, "error"));
  return reply;
}

Message Stream::next_order() {
  std::unique_lock lock(mutex_);
  arrived_.wait(lock, [&] { return !orders_.empty(); });
  Message order = std::move(orders_.front());
  orders_.pop_front();
  return order;
}

}  // namespace crs::host
