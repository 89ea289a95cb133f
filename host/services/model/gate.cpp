#include "services/model/gate.hpp"

#include <algorithm>
#include <chrono>
#include <crs/task.hpp>

namespace crs::host::model {

bool Gate::enter(uint64_t tokens) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] {
    return stopped_ || !fits(tokens) || (free_calls_ > 0 && fits(reserved_ + tokens));
  });
  throw_if_stopped();
  if (!fits(tokens)) return false;
  reserved_ += tokens;
  --free_calls_;
  return true;
}

void Gate::leave(uint64_t reserved, uint64_t used) {
  const std::lock_guard lock(mutex_);
  reserved_ -= reserved;
  spent_ += used;
  ++free_calls_;
  changed_.notify_all();
}

uint64_t Gate::left() const {
  const std::lock_guard lock(mutex_);
  return budget_ - std::min(budget_, spent_);
}

void Gate::sleep(double seconds) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::duration<double>(seconds), [&] { return stopped_.load(); });
  throw_if_stopped();
}

void Gate::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  changed_.notify_all();
}

void Gate::throw_if_stopped() const {
  if (stopped_) throw Error("the run was stopped");
}

}  // namespace crs::host::model
