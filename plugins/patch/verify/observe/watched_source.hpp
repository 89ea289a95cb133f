#pragma once

#include <crs/toolkit/build.hpp>

namespace crs::verify {

/// A harness's own files, rewritten to tell the probe what the library gives them.
struct WatchedSource {
  Changes changes;                      ///< Every line keeps its number.
  std::vector<std::string> call_names;  ///< By site.
};

/// Watches what calls return and what callbacks are given. With `outputs`, also the variables
/// whose addresses calls are given. Throws Error when the harness cannot be parsed.
WatchedSource watch_harness(const Build& build, const Harness& harness, bool outputs);

}  // namespace crs::verify
