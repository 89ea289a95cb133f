#include "engine/slow_calls.hpp"

#include <sys/eventfd.h>

namespace crs::host {

SlowCalls::SlowCalls() : wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void SlowCalls::start(uint64_t worker, const Message& request, std::function<std::string()> work) {
  Call& call = calls_.emplace_back();
  call.result = {worker, as_reply(request, {})};
  call.thread = std::jthread([this, &call, task = std::move(work)] {
    try {
      call.result.reply.body = task();
    } catch (const std::exception& error) {
      call.result.reply.head["error"] = error.what();
    }
    const std::lock_guard lock(mutex_);
    call.finished = true;
    eventfd_write(wake_.get(), 1);
  });
}

std::vector<SlowCalls::Finished> SlowCalls::take_finished() {
  std::vector<Finished> results;
  if (calls_.empty()) return results;
  const std::lock_guard lock(mutex_);
  eventfd_t ignored = 0;
  eventfd_read(wake_.get(), &ignored);
  for (Call& call : calls_)
    if (call.finished) results.push_back(std::move(call.result));
  calls_.remove_if([](const Call& call) { return call.finished; });
  return results;
}

Message as_reply(const Message& request, Message reply) {
  reply.head["is"] = "reply";
  reply.head["call"] = field(request.head, "call");
  return reply;
}

}  // namespace crs::host
