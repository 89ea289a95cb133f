#include "verify/observe/rejection.hpp"

#include <algorithm>
#include <functional>

#include "verify/observe/runtime/protocol.h"

namespace crs::verify {
namespace {

constexpr uint8_t kErrors = PROBE_NEGATIVE | PROBE_NULL;
constexpr uint8_t kAny = 0xff;
constexpr size_t kHarnessBlocks = 64 * PROBE_HARNESS_WORDS;

/// Of the runs that came to their end, those that fit.
double share(const std::vector<Run>& runs, const std::function<bool(const Run&)>& fits) {
  const auto total = std::ranges::count_if(runs, &Run::returned);
  const auto count =
      std::ranges::count_if(runs, [&](const Run& run) { return run.returned() && fits(run); });
  return total ? static_cast<double>(count) / static_cast<double>(total) : 0;
}

double share(const std::vector<Run>& runs, size_t site, uint8_t kinds) {
  return share(runs, [&](const Run& run) { return (run.answers[site] & kinds) != 0; });
}

bool takes(const Run& run, size_t block) {
  return run.harness_blocks[block / 64] >> block % 64 & 1;
}

}  // namespace

RejectionSigns::RejectionSigns(const std::vector<Run>& garbage, const std::vector<Run>& samples) {
  // With no valid input to go by, zero and one could each mean success.
  const bool has_valid = std::ranges::any_of(samples, &Run::returned);
  throws_ = share(garbage, kinds_.size() - 1, kAny) > 0;
  bool has_learnt = false;
  for (size_t site = 0; site < kinds_.size(); ++site) {
    const bool takes_any_input = share(garbage, site, kAny) > 0.5 || site + 1 == kinds_.size();
    for (const uint8_t kind : {PROBE_NEGATIVE, PROBE_ZERO, PROBE_POSITIVE, PROBE_NULL}) {
      const double of_garbage = share(garbage, site, kind);
      const double of_samples = share(samples, site, kind);
      const bool is_error = (kind & kErrors) != 0;
      const bool is_typical = of_garbage > 0.5 && of_samples < 0.5 && (has_valid || is_error);
      // A lenient parser accepts most random bytes, and still has its errors.
      if (is_typical || (is_error && takes_any_input && of_samples == 0)) kinds_[site] |= kind;
      has_learnt |= is_typical;
    }
  }
  for (size_t block = 0; block < kHarnessBlocks && has_valid && !has_learnt && !success_; ++block) {
    const auto takes_it = [&](const Run& run) { return takes(run, block); };
    if (share(samples, takes_it) > 0.5 && share(garbage, takes_it) < 0.25) success_ = block;
  }
}

bool RejectionSigns::are_known() const {
  return success_ || throws_ || std::any_of(kinds_.begin(), kinds_.end() - 1, std::identity());
}

bool RejectionSigns::fit(const Run& run) const {
  for (size_t site = 0; site < kinds_.size(); ++site)
    if (kinds_[site] & run.answers[site]) return true;
  return success_ && !takes(run, *success_);
}

}  // namespace crs::verify
