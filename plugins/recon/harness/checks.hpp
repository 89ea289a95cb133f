// Tries a harness under checks that see what AddressSanitizer cannot.
#pragma once

#include <crs/toolkit/build.hpp>
#include <crs/toolkit/source_index.hpp>
#include <string>
#include <vector>

#include "survey/source/reach.hpp"

namespace crs::recon {

/// A copy of a harness that asks its build for one more check.
struct CheckedHarness {
  std::string check;  ///< members, memory or pool.
  std::string name;
  std::string file;
  std::string source;
};

/// The copies that are worth trying for `harness`, which `build` has. `api` is a source-api/1.
std::vector<CheckedHarness> checked_copies(const Build& build, const std::string& harness,
                                           const FunctionSet& reach, const SourceIndex& index,
                                           const json::value& api);

/// Fuzzes the copy briefly, and returns the inputs that fail its check but do not crash `harness`.
std::vector<std::string> try_check(const Build& build, const std::string& harness,
                                   const CheckedHarness& copy,
                                   const std::vector<std::string>& seeds,
                                   const std::string& dictionary, double seconds);

}  // namespace crs::recon
