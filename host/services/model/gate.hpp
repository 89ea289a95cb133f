// Admits calls: no more at one time than allowed, and none that could overrun the budget.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace crs::host::model {

class Gate {
 public:
  /// A budget of 0 is no limit.
  Gate(uint64_t budget, unsigned calls) : budget_(budget), free_calls_(calls) {}

  /// Waits for a free call and sets `tokens` aside. False when they can never fit. While they fit
  /// only if calls under way use less than they set aside, it waits to see.
  bool enter(uint64_t tokens);
  /// Ends what enter(reserved) began.
  void leave(uint64_t reserved, uint64_t used);
  uint64_t left() const;

  /// Waiting ends early, with Error, after stop().
  void sleep(double seconds);
  void stop();
  void throw_if_stopped() const;
  const std::atomic<bool>& stopped() const { return stopped_; }

 private:
  bool fits(uint64_t tokens) const { return budget_ == 0 || spent_ + tokens <= budget_; }

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> stopped_ = false;
  const uint64_t budget_;
  uint64_t spent_ = 0;
  uint64_t reserved_ = 0;
  unsigned free_calls_;
};

}  // namespace crs::host::model
