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

 private:
  using Answers = decltype(Run::answers);

  Answers kinds_ = {};
  /// Calls that only valid input gets an answer from, for a library that leaves by longjmp.
  std::vector<size_t> missing_;
};

}  // namespace crs::verify
