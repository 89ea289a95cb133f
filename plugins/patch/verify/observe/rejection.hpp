// Tells from a harness's calls whether the library turned an input away.
#pragma once

#include "verify/observations.hpp"

namespace crs::verify {

/// A rejection is what random bytes get from some call, and valid input does not.
class RejectionSigns {
 public:
  RejectionSigns() = default;
  RejectionSigns(const std::vector<Run>& garbage, const std::vector<Run>& samples);

  bool fit(const Run& run) const;
  /// Whether there is any, besides an exception that was never seen.
  bool are_known() const;

 private:
  using Answers = decltype(Run::answers);

  Answers kinds_ = {};
  bool throws_ = false;
  /// For a library that answers with an object or a longjmp: a block of the harness that only valid
  /// input gets to.
  std::optional<size_t> success_;
};

}  // namespace crs::verify
