// Calls that wait on the outside world, a model or the user, each on a thread of its own.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "base/owned_fd.hpp"
#include "worker/message.hpp"

namespace crs::host {

class SlowCalls {
 public:
  struct Finished {
    uint64_t worker = 0;
    Message reply;
  };

  SlowCalls();

  /// The reply's body is what `work` returns, or its "error" is what it throws.
  void start(uint64_t worker, const Message& request, std::function<std::string()> work);
  std::vector<Finished> take_finished();
  /// Readable while there is something to take.
  int fd() const { return wake_.get(); }

 private:
  struct Call {
    Finished result;
    bool finished = false;
    std::jthread thread;
  };

  OwnedFd wake_;
  std::mutex mutex_;
  std::list<Call> calls_;
};

/// Marks `reply` as the answer to `request`.
Message as_reply(const Message& request, Message reply);

}  // namespace crs::host
