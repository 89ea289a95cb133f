// Collects the inputs that a search starts from.
#pragma once

#include <crs/toolkit/build.hpp>
#include <string>
#include <vector>

#include "repair/evidence.hpp"

namespace crs::repair {

/// The seeds, the task's corpus/1 and the inputs of the bugs in its triage/1 other than `finding`.
/// A short run of the fuzzer makes a corpus when there is none. `members` is left empty.
Given gather_inputs(const Build& build, const std::string& harness, const std::string& finding);

}  // namespace crs::repair
