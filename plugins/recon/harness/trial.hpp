// Builds and runs a draft, to find out whether it uses the library rightly.
#pragma once

#include <crs/toolkit/build.hpp>
#include <string>
#include <vector>

#include "harness/draft.hpp"

namespace crs::recon {

struct TrialResult {
  /// Why the draft is no good. Empty when it is kept.
  std::string problem;
  std::string source;
  std::vector<std::string> left_out;  ///< Optional calls, each with the reason.
  size_t edges = 0;                   ///< Of the library, that it reached.
  std::vector<std::string> seeds;
};

/// `samples` are inputs without any choice bytes.
TrialResult try_draft(const Build& build, const Draft& draft,
                      const std::vector<std::string>& samples, const std::string& dictionary);

}  // namespace crs::recon
