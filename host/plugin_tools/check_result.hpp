#pragma once

#include <string>

namespace crs::host {

/// How one of `crs plugin check`'s checks came out.
struct CheckResult {
  enum Status { kPassed, kFailed, kNotChecked };

  Status status;
  std::string detail;
};

}  // namespace crs::host
