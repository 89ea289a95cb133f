// New fuzzing of the patched code, as the project builds it.
#pragma once

#include "verify/observations.hpp"

namespace crs::verify {

struct Reattack {
  uint64_t executions = 0;
  std::string problem;  ///< Why the harness could not be fuzzed.
  Inputs crashing;      ///< A few for each place.
  Inputs found;         ///< Those that the fuzzer kept for their coverage.
};

/// Ends at whichever limit comes first.
Reattack reattack(const Build& patched, const std::string& harness, const Inputs& start,
                  uint64_t executions, double seconds, unsigned random_seed);

/// The files of a folder that the target may have written to. It need not exist.
Inputs read_inputs(const fs::path& folder);

}  // namespace crs::verify
