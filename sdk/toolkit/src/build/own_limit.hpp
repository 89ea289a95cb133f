// The limits that a harness sets itself in NAME.options.
#pragma once

#include <algorithm>
#include <crs/toolkit/build.hpp>
#include <cstdlib>

namespace crs {

/// The value of a libFuzzer flag, up to a million; 0 when it is not set.
inline uint32_t own_limit(const Harness& harness, const std::string& name) {
  long limit = 0;
  for (const std::string& flag : harness.fuzzer_flags)
    if (flag.starts_with("-" + name + "="))
      limit = std::strtol(flag.c_str() + name.size() + 2, nullptr, 10);
  return std::clamp(limit, 0L, 1000000L);
}

}  // namespace crs
