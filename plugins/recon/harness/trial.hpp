// Builds and runs a draft, to find out whether it uses the library rightly.
#pragma once

#include <crs/toolkit/build.hpp>
#include <string>
#include <vector>

#include "harness/draft.hpp"

namespace crs::recon {

/// Files, by target path, and lines.
using Places = std::set<std::pair<std::string, int>>;

struct TrialResult {
  /// Why the draft is no good. Empty when it is kept.
  std::string problem;
  std::string source;
  /// Optional calls, each with the reason.
  std::vector<std::pair<std::string, std::string>> left_out;
  size_t edges = 0;  ///< Of the library, that it reached.
  Places reached;
  std::vector<std::string> seeds;
  std::vector<std::string> written;  ///< By the library's printers and converters.
};

/// `samples` are inputs without any choice bytes.
TrialResult try_draft(const Build& build, const Draft& draft,
                      const std::vector<std::string>& samples, const std::string& dictionary);

/// What a harness of the project's own reaches in as long as a trial takes.
Places try_own_harness(const Build& build, const std::string& harness);

/// What a draft from compose_encoder makes of some of `plain`, and of a few small documents.
std::vector<std::string> encoded_by(const Build& build, const Draft& encoder,
                                    std::vector<std::string> plain);

}  // namespace crs::recon
